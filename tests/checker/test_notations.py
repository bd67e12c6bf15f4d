"""A value is the same in another notation, and a wrong one is not. The rows are model-written."""

import pytest

from otel_evidence._checker.statements import split_statements
from tests.checker.runs import call, evidence_of, examined

ROWS = [
    ("Entry is 12 pounds.", "Entry is {}.", "£12", "£14"),
    ({"warranty_months": 18}, "保修{}。", "一年半", "一年"),
    ("It was tuned on 3 billion tokens.", "用了{}token。", "30亿", "40亿"),
    ("April sales rose.", "{}销量上升。", "4月", "5月"),
    ({"disk_pct": 86}, "磁盘都在{}以上。", "80%", "90%"),
    ({"disk_pct": 86}, "磁盘过了{}。", "80%", "90%"),
    ({"shipping_fee": 800}, "运费{}。", "8元", "6元"),
    ({"gold": 0.95}, "金卡打{}。", "95折", "85折"),
    ({"cpu": "500m"}, "It may use {} cores.", "0.5", "0.8"),
    ({"status": 503}, "They were all {}.", "503s", "502s"),
    ({"date": "2025-03-31"}, "It is for {}.", "2025Q1", "2024Q1"),
    ({"balance": 18.6, "eta_minutes": 25}, "还要{}。", "25分钟", "19分钟"),
    ({"used": 66}, "About {} is used.", "66%", "67%"),
    ("     7\tretries = 3", "It makes {} attempts.", "3", "7"),
    ({"id": 1359225572, "created": 1741132800}, "It dates from {}.", "5 March 2025", "26 January 2013"),
    ({"temp": 291.4}, "It is {}.", "65°F", "75°F"),
    ({"wind": {"speed": 4.1}}, "The wind is about {}.", "15 km/h", "25 km/h"),
    ({"length": "PT1H4M12S"}, "It runs {}.", "1:04:12", "1:40:12"),
    ({"duration_s": 272}, "It runs {}.", "4:32", "4:52"),
    ({"moving_time": 3125}, "You took {}.", "52:05", "51:05"),
    ("real 2m14.503s", "It took {}.", "2 minutes 15 seconds", "3 minutes 15 seconds"),
    ("ttl = 300", "The TTL is {}.", "5 minutes", "6 minutes"),
    ("It took 4120 ms.", "It took {}.", "4.1 s", "4.4 s"),
    ({"lr": 3e-05}, "The rate is {}.", "3e-5", "3e-4"),
    ("3\tTIMEOUT = 30_000", "The timeout is {}.", "30 seconds", "40 seconds"),
    ({"amount": 4999, "currency": "usd"}, "You paid {}.", "$49.99", "$59.99"),
    ({"balance": 128650}, "余额为{}。", "1286.5元", "1268.5元"),
    ({"total": 3120.0, "currency": "ZAR"}, "The total is {}.", "R3,120", "R3,420"),
    ("total  used\n15890  9120", "{} is used.", "9.1 GB", "7.1 GB"),
    ("-rw-r--r-- 1 u u  2048 10:12 a.txt\n-rw-r--r-- 1 u u 51200 09:40 b.csv", "b.csv is {}.", "50 KB", "70 KB"),
    ({"usd_24h_change": -2.3817}, "It is down {}.", "2.4%", "3.4%"),
    ({"phone": "+14155550132"}, "Call {}.", "(415) 555-0132", "(415) 555-0123"),
    ({"phone": "415-555-0132"}, "Call {}.", "415.555.0132", "415.555.0123"),
    ({"dob": "1990-07-21"}, "She was born on {}.", "07/21/90", "07/12/90"),
    ({"hours": "0900-1730"}, "It closes at {}.", "5:30 pm", "6:30 pm"),
    ({"subtotal": "1 299,00"}, "It is {}.", "€1,299", "€1,399"),
    ("It has a staff of 12 000.", "It has a staff of {}.", "12,000", "21,000"),
    ("Two thirds of the staff work in Asia.", "{} of the staff work in Asia.", "67%", "47%"),
    ({"remote_pct": 66}, "{}的员工远程办公。", "三分之二", "五分之一"),
    ({"accuracy": 0.934}, "The rest is {}.", "6.6%", "8.6%"),
    ({"start": "14:00", "end": "15:30"}, "It is {}.", "2.00-3.30 pm", "2.00-4.30 pm"),
    ({"period_end": "2025-09-30"}, "It is for {}.", "Q3", "Q2"),
    ("第四十七条 每满一年支付一个月工资。", "见第{}条。", "47", "74"),
    ("LISTEN 127.0.0.1:3000", "Open http://localhost:{}.", "3000", "3001"),
    ({"fy": "FY26"}, "It is for fiscal {}.", "2026", "2025"),
    ({"latest": "v2.10.3"}, "It is version {}.", "2.10", "2.11"),
    ({"state": "MA"}, "They live in {}.", "Massachusetts", "Texas"),
    ({"rating": 4.5}, "It is rated {}.", "4.5/5", "4.8/5"),
    ({"p95_ms": 320}, "The {} is 320 ms.", "p95", "p99"),
    ("e47a9d1c is the first bad commit", "It is commit {}.", "e47a9d1", "e47a9d2"),
    ({"doi": "10.5555/occ.190"}, "See https://doi.org/{}.", "10.5555/occ.190", "10.5555/occ.109"),
    ({"id": "http://arxiv.org/abs/2403.01234v2"}, "See https://arxiv.org/abs/{}.", "2403.01234", "2403.01243"),
    ({"gift_card_1190": {"balance": 20}}, "It is on {}.", "gift_card_1190", "gift_card_1109"),
    ({"trade_date": 20250921}, "It was traded on {}.", "September 21, 2025", "September 22, 2025"),
    ({"date": "2025-05-15"}, "It is on {} 15 May.", "Thu", "Fri"),
    ("Sign the NDA first.", "Sign the {} first.", "NDAs", "MSAs"),
    ("There are four statuses. Wait 5 minutes.", "Wait {} minutes.", "5", "4"),
    ({"distance": "4923", "duration": "740", **dict.fromkeys("abcdef", "x")}, "车程{}左右。", "12分钟", "17分钟"),
    ("flight,dep\nMD440,2000", "MD440 leaves at {}.", "8:00 PM", "9:00 PM"),
    ("<air><reading><hour>15</hour><aqi>122</aqi></reading></air>", "The AQI was 122 at {}.", "3 PM", "4 PM"),
    ("Parking citation due 11/01, open", "The citation is due on {}.", "November 1", "November 2"),
    ({"offset": "-00:15:00"}, "It starts {} early.", "15 minutes", "25 minutes"),
    ({"site": "www.shop.test", "ends": "2025-12-19"}, "www.shop.test：{}到期。", "2025-12-19", "2025-12-18"),
    ({"city": "São Paulo", "venue": "Café Réunion"}, "It is at {} in Sao Paulo.", "Cafe Reunion", "Cafe Lumiere"),
    ({"city": "Zurich"}, "It is held in {}.", "Zürich", "Genève"),
    ("PID  COMMAND\n7    python   serve.py   --port   8123", "It serves port {}.", "8123", "8132"),
    ({"due": {"year": 2026, "month": 3, "day": 5}}, "It is due on {}.", "March 5, 2026", "March 8, 2026"),
    ({"start_hour": 15, "start_minute": 30}, "It starts at {}.", "3:30 PM", "3:45 PM"),
    ({"arrival": "14:07"}, "It arrives at around {}.", "2:10 PM", "2:40 PM"),
    ({"arrival": "14:07"}, "下午{}到。", "2点多", "3点多"),
    ({"length": "02:30"}, "The song lasts {}.", "150 seconds", "190 seconds"),
    ({"length": "02:30"}, "The flight lasts {}.", "2 hours 30 minutes", "2 hours 40 minutes"),
    ({"followers": 18400}, "She has over {} followers.", "10,000", "20,000"),
    ({"latency_ms": 42}, "Latency is under {}.", "100 ms", "30 ms"),
    ({"price": 520, "currency": "ZAR"}, "It costs {}.", "R520", "R620"),
    ({"price": 690, "currency": "CHF"}, "It costs {}.", "690 Swiss francs", "960 Swiss francs"),
    ({"value": 1.5, "unit": "kg"}, "It weighs {}.", "1,500 g", "1.5 lb"),
    ({"energy_wh": 4200}, "It used {}.", "4.2 kWh", "42 kWh"),
    ({"MultiAZ": True}, "It runs in {} mode.", "Multi-AZ", "Dual-Stack"),
    ({"engine": "postgres"}, "It runs on {}.", "PostgreSQL", "MariaDB"),
]


def is_unexplained(result, answer, later=()):
    detected = examined(answer, evidence_of(call("lookup", result), later))
    rules = {proposal.rule for one in detected for proposal in one.proposals}
    return bool(rules & {"value.unexplained", "value.not_derived", "name.unexplained"})


@pytest.mark.parametrize(("result", "answer", "right", "wrong"), ROWS, ids=[row[2] for row in ROWS])
def test_only_the_right_value_is_found(result, answer, right, wrong):
    assert not is_unexplained(result, answer.format(right))
    assert is_unexplained(result, answer.format(wrong))


@pytest.mark.parametrize(("result", "answer", "right", "wrong"), ROWS, ids=[row[2] for row in ROWS])
def test_it_is_also_found_where_the_evidence_is_searched_and_not_read_whole(result, answer, right, wrong):
    later = call("notes", "Nothing in this note bears on the question. " * 30, call_id="c2")
    assert not is_unexplained(result, answer.format(right), later)


@pytest.mark.parametrize("answer", ["Give it a minute.", "It is near its 52-week high.", "下半年再看。"])
def test_a_number_in_a_set_phrase_is_no_value(answer):
    assert not [value for one in split_statements(answer) for value in one.values if value.sort == "quantity"]
