"""Finds names in a sentence of an answer: capitalised words, quoted phrases, and Chinese people and places."""

import re
from collections.abc import Iterator

from otel_evidence._text.cues import opens_with
from otel_evidence._text.spelling import HAN, is_chinese, lower
from otel_evidence._text.values import Sort, Value
from otel_evidence._text.words import GENERAL, terms

# '"Team Sync"', "`max_size`", 《民法典》; not the apostrophes of "it's Bob's"
_QUOTED = re.compile(
    r""""([^"\n]{2,120})"|`([^`\n]{1,120})`|[《「]([^》」\n]{1,60})[》」]|(?<!\w)'([^'\n]{2,80})'(?!\w)"""
)
_CAPITALISED = r"(?:[A-ZÀ-Þ][A-Za-zß-ɏ&]{0,30}|[ie][A-Z][a-z]{1,12})"
# "Mark Davies", "Bank of Ireland", "iPhone"
_NAME = re.compile(rf"(?<![A-Za-zß-ɏ_']){_CAPITALISED}(?:(?:[ -]| (?:of|de|van|&) ){_CAPITALISED}){{0,6}}(?![A-Za-z_])")
_LATIN = re.compile(r"[A-Za-z][A-Za-z_-]{2,40}(?: [A-Z][A-Za-z]{1,30}){0,3}")
_SURNAME = "[王李张刘陈杨黄赵吴周徐孙胡朱林何郭罗梁宋郑谢韩唐冯董萧曹袁邓许傅沈彭吕苏卢蒋蔡贾丁魏薛叶潘杜戴]"
_TITLE = "老师|医生|先生|女士|经理|主任|师傅|教授|律师|同学|总监"
# 王医生, the 李明 of 负责人是李明, 朝阳区, 招商银行
_CHINESE = re.compile(
    rf"{_SURNAME}[{HAN}]{{0,2}}?(?={_TITLE})|(?<=[是为由:、和与给]){_SURNAME}[{HAN}]{{1,2}}(?=负责|[。，、()和 ]|$)"
    rf"|(?<=[在是到从于为往至的:、 ])[{HAN}]{{2,4}}?"
    r"(?:[市省县区]|银行|医院|大学|酒店|大厦|机场|广场|公园|快递|[东西南北]站)"
)
# "NDAs", which the stemmer leaves as it is
_ACRONYMS = re.compile("[A-Z]{2,6}s")
_OPENING = re.compile(r"(?:^|[:;.!?|(—-])[\W_]{0,8}$")
_FILLER = GENERAL | terms("etc, ok, id, ai, api, faq, url, sms, app, web, internet, mr, mrs, ms, dr, tip")
_FILLER |= terms(
    "iban, vat, pdf, zip, pin, eta, utc, csv, json, sql, html, http, ci, pr, dm, cli, ui, cpu, ip, yyyy, mm, dd, hh, ss"
)


def find_names(text: str) -> Iterator[Value]:
    """`text` has its other values struck out. A word that opens a clause is no name for its capital alone."""
    for quoted in _QUOTED.finditer(text) if any(map(text.__contains__, "\"`'《「")) else ():
        yield from _name(text, *quoted.span(quoted.lastindex or 0), "quoted")
        text = text[: quoted.start()] + "\0" * len(quoted[0]) + text[quoted.end() :]
    if is_chinese(text):
        for found in (*_CHINESE.finditer(text), *_LATIN.finditer(text)):
            yield from _name(text, *found.span(), "proper")
        return
    for found in _NAME.finditer(text):
        start, end = found.span()
        if text.startswith(":", end) and text.endswith(", ", 0, start):
            continue  # the second label of "Sender: me, Recipient: Ann"
        if not _OPENING.search(text, max(0, start - 9), start):
            yield from _name(text, start, end, "proper")
        elif " " in found[0] and _is_no_name(verb := found[0].partition(" ")[0]):
            yield from _name(text, start + len(verb) + 1, end, "proper")
        elif (
            " " in found[0]
            or not found[0][1:].islower()
            or (text.endswith(": ", 0, start) and not text[end:].lstrip()[:1].islower())
        ):
            yield from _name(text, start, end, "opening")


def _is_no_name(first: str) -> bool:
    """The "Tap" of "Tap Settings", and the "Since" of "Since Data Saver"."""
    lowered = first.lower()
    is_verb = lowered.endswith(("ed", "ing")) or any(opens_with(cue, lowered, 0) for cue in ("instruction", "courtesy"))
    return is_verb or (not terms(lowered) and lowered != "the")


def _name(text: str, start: int, end: int, unit: str) -> Iterator[Value]:
    end -= _ACRONYMS.fullmatch(text, start, end) is not None
    if terms(text[start:end]) - _FILLER and (end - start > 1 or not text[start].isascii() or unit != "quoted"):
        yield Value(Sort.NAME, start, end, unit, name=lower(text[start:end]))
