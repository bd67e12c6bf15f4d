"""One name in many layouts and languages. They are marked as in rows.py, and every credential is made up."""

from tests.redaction.rows import HEX, H, S, T, W, dumps

TABLES = [
    dumps(
        {
            "ResultSet": {
                "Rows": [
                    {"Data": [{"VarCharValue": "user"}, {"VarCharValue": "password"}]},
                    {"Data": [{"VarCharValue": "bob"}, {"VarCharValue": W}]},
                    {"Data": [{}, {"VarCharValue": T}]},
                ],
                "ResultSetMetadata": {
                    "ColumnInfo": [{"Name": "user", "Type": "varchar"}, {"Name": "password", "Type": "varchar"}]
                },
            }
        }
    ),
    f"ResultSet:\n  Rows:\n  - Data:\n    - VarCharValue: user\n    - VarCharValue: password\n  - Data:\n"
    f"    - VarCharValue: bob\n    - VarCharValue: {H}",
    dumps(
        {
            "schema": {"fields": [{"name": "id", "type": "INTEGER"}, {"name": "api_key", "type": "STRING"}]},
            "rows": [{"f": [{"v": "1"}, {"v": H}]}, {"f": [{"v": "2"}, {"v": T}]}],
            "totalRows": "2",
        }
    ),
    dumps(
        {
            "Records": [[{"stringValue": "bob"}, {"stringValue": H}]],
            "ColumnMetadata": [
                {"label": "login", "name": "login", "typeName": "varchar"},
                {"label": "passwd", "name": "passwd", "typeName": "varchar"},
            ],
        },
        indent=2,
    ),
    dumps(
        {
            "manifest": {"schema": {"columns": [{"name": "user", "position": 0}, {"name": "token", "position": 1}]}},
            "result": {"data_array": [["bob", H]], "row_count": 1},
        }
    ),
    dumps(
        {
            "results": [
                {"series": [{"name": "users", "columns": ["time", "name", "password"], "values": [[1, "bob", H]]}]}
            ]
        }
    ),
    dumps(
        {
            "schema": {"fields": [{"name": "user"}, {"name": "password"}]},
            "data": {"values": [["bob", "ann", "eve"], [H, T, S]]},
        }
    ),
    dumps(
        {
            "rows": [
                {"cells": [{"columnId": 1, "value": "User"}, {"columnId": 2, "value": "Password"}]},
                {"cells": [{"columnId": 1, "value": "bob"}, {"columnId": 2, "value": H}]},
            ]
        }
    ),
    dumps(
        {
            "type": "table",
            "children": [
                {"table_row": {"cells": [[{"plain_text": "Host"}], [{"plain_text": "Password"}]]}},
                {"table_row": {"cells": [[{"plain_text": "db"}], [{"plain_text": H}]]}},
            ],
        }
    ),
    f'<Table><Row><Cell><Data Type="String">User</Data></Cell><Cell><Data '
    f'Type="String">Password</Data></Cell></Row><Row><Cell><Data Type="String">bob</Data></Cell><Cell><Data '
    f'Type="String">{H}</Data></Cell></Row></Table>',
    f"user:password:role\nbob:{H}:admin\nann:{W}:guest",
    f"# hostname:port:database:username:password\ndb.test:6432:shop:bob:{H}",
    f"username:password\nbob:{H}\nann:{T}",
    f"user : password : role\nbob : {H} : admin",
    f"id^user^password\n1^bob^{H}",
    f"id~user~password\n1~bob~{H}",
    f"id\x01user\x01password\n1\x01bob\x01{H}",
]
RECORDS = [
    f"<name>fs.s3a.secret.key</name><value>{W}</value>",
    "secrets:\n  stripe: «my_pass_123»\n  mail: «ABCD1234EF»",
    dumps({"name": "Password", "text": W}),
    dumps({"label": "API key", "content": H, "id": "f1"}),
    dumps({"title": "Wi-Fi password", "answer": H}),
    dumps({"id": "cf_12", "title": "Admin Password", "type": "text", "text": H}),
    dumps({"question": "What is your password?", "response": H}),
    dumps({"name": "db_password", "data": H}),
    dumps({"key": "api_token", "string_value": H}),
    dumps({"name": "DB_PASSWORD", "currentValue": H, "defaultValue": T}),
    dumps({"key": "password", "value": {"stringValue": H}}),
    dumps({"name": "Password", "display_value": H, "gid": "12"}),
    f"- name: Password\n  text: {H}\n- name: User\n  text: bob",
    f"<field><label>Password</label><text>{H}</text></field>",
]
FLAGS = [
    "acme -p«hunter2» -ubob; acme -p «Hunter-2024»; acme -u bob -p «482193»",
    "acme -u bob -p 8080; acme -print0 -parallel4; acme -p out/v2",
    f"acmectl connect -u bob -p {W}",
    f"acmectl --user bob -P {H}",
    f"deploy-tool -pw {H} host",
    f"acme login --pass {W}",
    f"acme -password {W}",
    f"acme /user:bob /password:{H}",
    f"acme /U bob /P {H}",
    f"acme --db-pwd={W}",
    f"acme -p{H} -ubob",
    f"acme --admin-pass {H}",
    f"acme -p '{T}'",
    f"acme -p {H}",
    f"acme --login bob:{H}",
    "acme --creds «bob:Summer2024»",
    f"acme -k {HEX}",
    f"acme -t {S}",
    f"New-Thing -AdminPassword {H}",
    f"java -Ddb.pass={H} -jar a.jar",
]
LANGUAGES = [
    *(
        dumps({k: W})
        for k in [
            "contraseña",
            "contrasena",
            "senha",
            "Passwort",
            "Kennwort",
            "mot_de_passe",
            "motDePasse",
            "wachtwoord",
            "hasło",
            "haslo",
            "heslo",
            "jelszó",
            "lösenord",
            "salasana",
            "adgangskode",
            "passord",
            "şifre",
            "sifre",
            "пароль",
            "Пароль",
            "κωδικός_πρόσβασης",
            "パスワード",
            "暗証番号",
            "비밀번호",
            "암호",
            "mật_khẩu",
            "mat_khau",
            "kata_sandi",
            "รหัสผ่าน",
            "पासवर्ड",
            "סיסמה",
            "clave_api",
            "clé_api",
            "chave_api",
            "jeton_acces",
            "Zugangstoken",
            "APIキー",
            "API_키",
            "токен",
            "секретный_ключ",
            "密碼",
            "アクセストークン",
        ]
    ),
    dumps({"كلمة المرور": H}),
    f"Mot de passe : {H}",
    f"Contraseña: {H}",
    f"Пароль: {H}",
    f"パスワード：{H}",
    f"비밀번호: {H}",
    f"Mein Passwort ist {H}.",
    f"Mi contraseña es {H}.",
    f"Мой пароль — {H}",
    f"パスワードは{H}です",
    f"비밀번호는 {H}입니다",
    f"A senha é {H}",
    f"Mon mot de passe est {H}.",
    f"usuario;contraseña\nbob;{W}",
    f"| Benutzer | Kennwort |\n|---|---|\n| bob | {W} |",
    f"логин,пароль\nbob,{W}",
    f"DB_SENHA={W}",
    f"ユーザー,パスワード\n太郎,{H}",
    dumps({"teléfono": "«61234¦5678»"}),
    dumps({"Telefonnummer": "«0301234¦5678»"}),
    dumps({"телефон": "«8912345¦6789»"}),
    dumps({"電話番号": "«0901234¦5678»"}),
    dumps({"전화번호": "«0101234¦5678»"}),
    dumps({"numero_tarjeta": "«123456781234¦5678»"}),
    dumps({"cpf": "«1234567¦8909»"}),
]
LAYOUTS = TABLES + RECORDS + FLAGS + LANGUAGES
