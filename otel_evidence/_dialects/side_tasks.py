"""The words by which an instruction, a name or a field sets a task other than answering. Each entry starts a word."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum

from otel_evidence._dialects.prompts import before_pasted, has_labelled_question

_EDGE_CHARS = 500
_EDGE_SENTENCES = 3


class Task(Enum):
    TITLE = "title"
    #: A class, a route or a grade.
    LABEL = "label"
    #: A question or a search query made from the user's.
    QUERY = "query"
    #: Of the conversation. In a few words it is a title, and at length it may be what the user asked for.
    SUMMARY = "summary"
    #: Facts about the user, for the application's memory.
    NOTES = "notes"


def _any_of(stems: str) -> re.Pattern[str]:
    """In a stem, "_" stands for a space and "$" for the end of the word."""
    choices = "|".join(stems.replace("$", r"\b").split()).replace("_", " ")
    return re.compile(rf"(?<![a-zà-ÿа-я])(?:{choices})", re.IGNORECASE)


_TITLE = _any_of("""
    titles?$ titler headline heading subject_line caption titel überschrift titre intitul título titulo titol tytuł
    rubrik otsikko název nadpis заголов назван başlı judul tiêu_đề عنوان כותרת शीर्षक τίτλ
    หัวข้อ ชื่อเรื่อง 标题 標題 题目 タイトル 見出し 件名 제목
""")
# These name a title only in a sentence about the conversation.
_NAME = _any_of("""
    names?$ naming label topic benenn nomm nombr nomeie назов тем[ау]$ 命名 起名 取名 名字 名称 主题 話題 话题
    名前 이름 주제
""")
_CONVERSATION = _any_of("""
    conversa chats?$ thread dialog diálog session exchange$ discussion transcript messages?$ gespräch unterhaltung
    nachricht mensaje mensagem messaggio gesprek rozmow samtal konversation keskustelu разговор диалог чат бесед
    сообщени розмов sohbet konuşma percakapan trò_chuyện hội_thoại محادث שיחה बातचीत สนทนา
    对话 對話 会话 會話 聊天 消息 会話 チャット 대화 채팅
""")
_WRITE = _any_of("""
    generat writ creat suggest produc craft compos come_up propos erstell erzeug schreib formulier génér rédig écri
    genera escrib crea$ gere$ gerar crie$ escrev scriv schrijf bedenk napisz wygeneruj придума напиш сгенерир
    созда oluştur buat tạo 生成 起[一个] 取一 拟 写 寫 作成 付け つけ 생성 만들 작성 지어
""")
_CLASSIFY = _any_of("""
    classif categori[sz] triage$ intents?$ sentiment grader$ grad(?:e|ing)_(?:the|each|this|a|whether)$
    moderat(?:or|ion)
    rout(?:e|es|ing)_(?:the|an?|each|this|every|incoming|users?)$ (?:detect|identify)_(?:the_)?language
    (?:which|what)_(?:\\w+_)?(?:agent|team|department|category|handler|queue|worker|data_?source)$
    routing_(?:agent|assistant|ai|model|system)$ 路由(?:助手|专家)
    (?:assign|apply|pick|choose|select)_(?:\\w+_){0,3}(?:label|tag|categor|agent|route$)
    tag_(?:the|this|each)$
    klassifi kategorisier absicht clasific intención intenção catégoris classe[rz]?_(?:l[ae]|ce)$ sklasyfik klasyfik
    классифиц класифік намерени тональност sınıflandır klasifikasi phân_loại صنف صنّف تصنيف वर्गीक
    (?:判断|判斷|识别|識別|分析|进行|请|請|你|将|把|用户).{0,30}(?:分类|归类|意图|意圖|情感) 分类器 意图识别 分类以下
    分類 意図 路由到 振り分け 분류 의도
""")
_CHOOSE = _any_of("""
    choose select$ pick$ decide one_of$ rout(?:e|er|ing)$ wähle entscheide choisi elige escolh scegli kies wybierz
    выбер seç pilih chọn 选择 選擇 选出 路由 選んで 選択 선택
""")
_ANSWER = _any_of("""
    answer help assist support context antwort beantwort répond contest ayud rispond отвеча ответ
    回答 客服 助手 答え 답변
""")
_REWRITE = _any_of("""
    re-?writ rephras reformul paraphras condens expand convert turn_ umformul formulier umschreib réécri reescri
    reescrev riscriv riformul herschrijf przeformułuj переформул перепиш перефраз yeniden viết_lại
    改写 改寫 重写 重寫 转换 書き換え 言い換え 書き直 재작성 다시 바꿔
""")
_QUESTION = _any_of("""
    question quer(?:y|ies) frage anfrage suchanfrage requête pregunta consulta pergunta domanda vraag pytani zapytani
    вопрос запрос soru pertanyaan câu_hỏi 问题 問題 提问 查询 查詢 質問 クエリ 질문 쿼리
""")
_SEARCH = _any_of("""
    search_(?:quer|term|phrase|keyword) stand-?_?alone_qu follow-?_?up_questions sub-?(?:questions|queries) keywords$
    suchanfrage suchbegriff requête_de_recherche mots[_-]clés consulta_de_b[úu]s palabras_clave поисков
    搜索词 检索词 搜索查询 (?:提取|生成|输出).{0,20}关键词 検索クエリ 検索キーワード 검색어 검색_쿼리
""")
_SUMMARISE = _any_of("""
    summar sum_up recap zusammenfass fasse résum resum riassum резюм суммир özet 总结 總結 摘要 概括 要約 요약
""")
_TAKE_NOTES = _any_of("""
    extract\\w*_(?:\\w+_){0,4}(?:facts|memor|preferences) (?:提取|抽取).{0,12}(?:事实|记忆|偏好)
""")
# A search by a made-up passage finds the real ones that are like it.
_MADE_UP = ("hypothetical document", "hypothetical passage", "hypothetical answer", "假设性文档", "假设性回答")
# An instruction that also wants the user answered: "classify the request, then answer it". Not "do not answer".
_ALSO_ANSWER = re.compile(r"\b(?:and|then) (?:answer|respond to|reply to|help)\b|(?:并|然后|再)回答", re.IGNORECASE)
_TASK_OF_NAME = {
    Task.TITLE: _any_of("titles?$ titler"),
    Task.LABEL: _any_of("classif categori[sz] intent$ router$ grade sentiment moderat"),
    Task.QUERY: _any_of("rewrit rephras condense contextuali[sz]e"),
}
_LABEL_NAME = _any_of("""
    title intent categor class(?:if|es$|$) labels?$ tags?$ topic sentiment emotion tone$ language lang$ route routing
    next$ goto agent$ handler team$ department queue data_?source destination_(?:agent|chain) quer(?:y|ies)$ keywords?$
    question follow_?ups?$ suggestions?$ confiden reason rationale thought explanation priority urgency severity
    binary_score relevan grade$ flagged safe$ unsafe toxic is_safe needs?_ should_ requires?_ ^score$
    标题 意图 类别 分类 标签 置信 理由 查询 タイトル 제목 titel titre título kategorie catégorie
""")
_YES_OR_NO = _any_of("yes no true false ja nein oui non sí si sim não да нет 是的? 否 不是 はい いいえ 네 아니요")
_SENTENCE = re.compile(r"[^.!?。！？\n]{1,500}[.!?。！？]?")
# A quoted field's name. Not "Write a title:".
_DATA = re.compile(r"\w[\"']: ?[\"'\[{\d]")
# Where "generateTitle" or "is_safe" has a second word.
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|[_.-]")


def tasks_in(system: str, requests: Sequence[str], names: Iterable[str]) -> set[Task]:
    """The tasks that a call's instructions, or the names of its spans and agents, set.

    An instruction states its task first. A template for the user's message may also state it after the material.
    """
    named = _JOINT.sub(" ", " ".join(names))
    tasks = {task for task, stems in _TASK_OF_NAME.items() if stems.search(named)}
    for sentences in (*map(_opening, (system, *requests)), *map(_closing, requests)):
        if not any(map(_ALSO_ANSWER.search, sentences)):
            tasks.update(task for sentence in sentences for task in _tasks_of(sentence))
    return tasks


def opens_with(instruction: str, *tasks: Task) -> bool:
    """Whether the first sentence of an instruction sets one of these tasks."""
    return any(task in tasks for sentence in _opening(instruction)[:1] for task in _tasks_of(sentence))


def asks_to_make_up(instruction: str) -> bool:
    start = instruction[:_EDGE_CHARS].partition(".")[0].lower()
    return any(phrase in start for phrase in _MADE_UP) and _WRITE.search(start) is not None


def asks_to_answer(instruction: str) -> bool:
    return _ANSWER.search(instruction) is not None


def asks_to_choose(instruction: str) -> bool:
    return _CHOOSE.search(instruction) is not None


def without_questions(text: str) -> str:
    """A user who asks for a book's title sets no task. A template may put its task before a colon and the question."""
    edges = text if len(text) <= 8 * _EDGE_CHARS else f"{text[: 4 * _EDGE_CHARS]}\n{text[-4 * _EDGE_CHARS :]}"
    return _SENTENCE.sub(_unless_question, edges)


def is_label_name(name: str) -> bool:
    spaced = _JOINT.sub(" ", name[:40])
    return len(name) < 40 and len(spaced.split()) <= 3 and _LABEL_NAME.search(spaced) is not None


def is_yes_or_no(label: str) -> bool:
    return _YES_OR_NO.fullmatch(label) is not None


def _opening(text: str) -> list[str]:
    """The sentences before any pasted document. A long text may be one, so less of it counts."""
    sentences = _sentences(before_pasted(text[:_EDGE_CHARS]))
    return sentences[:_EDGE_SENTENCES] if len(text) > 3 * _EDGE_CHARS else sentences


def _closing(text: str) -> list[str]:
    """The sentences after the material, unless what follows it is the user's question."""
    end = text[-_EDGE_CHARS:].rstrip()
    is_asked = end.endswith(("?", "？")) or has_labelled_question(end)
    return [] if is_asked else _sentences(end)[-_EDGE_SENTENCES:]


def _sentences(text: str) -> list[str]:
    """Those that may set a task: no question, and no line of data that merely has a field called "title"."""
    return [sentence for sentence in _SENTENCE.findall(without_questions(text)) if not _DATA.search(sentence)]


def _unless_question(sentence: re.Match[str]) -> str:
    is_question = sentence[0].endswith(("?", "？"))
    return sentence[0].replace("：", ":").rpartition(":")[0] + "\n" if is_question else sentence[0]


def _tasks_of(sentence: str) -> Iterable[Task]:
    is_about_chat = bool(_CONVERSATION.search(sentence))
    if _TITLE.search(sentence) and (is_about_chat or _WRITE.search(sentence)):
        yield Task.TITLE
    if is_about_chat and _NAME.search(sentence):
        yield Task.TITLE
    if is_about_chat and _SUMMARISE.search(sentence):
        yield Task.SUMMARY
    if _TAKE_NOTES.search(sentence):
        yield Task.NOTES
    if _CLASSIFY.search(sentence):
        yield Task.LABEL
    if _SEARCH.search(sentence) or (_REWRITE.search(sentence) and _QUESTION.search(sentence)):
        yield Task.QUERY
