"""Verdicts made by hand, so that these tests do not depend on the checker's wording."""

from otel_evidence._model import Claim, Code, Event, Finding, Kind, Quote, Run, Status, Verdict

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
LINK = f"http://localhost:16686/trace/{TRACE_ID}?uiFind=00f067aa0ba902b7"

SLACK = "https://hooks.slack.com/services/T0000/B0000/s3cret"
FEISHU = "https://open.feishu.cn/open-apis/bot/v2/hook/s3cret"
LARK = "https://open.larksuite.com/open-apis/bot/v2/hook/s3cret"
DINGTALK = "https://oapi.dingtalk.com/robot/send?access_token=s3cret"
WECOM = "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=s3cret"
DISCORD = "https://discord.com/api/webhooks/1234/s3cret"
GOOGLE_CHAT = "https://chat.googleapis.com/v1/spaces/AAAA/messages?key=abc&token=s3cret"
_TRIGGER = "workflows/abc/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s3cret"
TEAMS = f"https://prod-1.westus.logic.azure.com:443/{_TRIGGER}"
POWER_AUTOMATE = f"https://a1.b2.environment.api.powerplatform.com:443/powerautomate/automations/direct/{_TRIGGER}"
CHATS = [SLACK, FEISHU, LARK, DINGTALK, WECOM, DISCORD, GOOGLE_CHAT, TEAMS, POWER_AUTOMATE]


def wrong(answer="退款14天", evidence="退款7天", *, source="policy", codes=(Code.VALUE_MISMATCH,), **run):
    events = (Event(Kind.OBSERVATION, evidence, source, "c1"), Event(Kind.FINAL, answer))
    run = {"run_id": "r1", "trace_id": TRACE_ID, "service": "shop", "agent": "support"} | run
    quote = Quote(0, 0, len(evidence), evidence, source, "c1")
    return Verdict(
        Run(events=events, calls=(), **run),
        Status.UNSUPPORTED,
        0.99,
        answer,
        final=1,
        claims=(Claim(answer, 0, len(answer), Status.UNSUPPORTED, (quote,)),),
        findings=tuple(Finding(code, f"{answer}, but {source} says {evidence}", source, "c1", 0) for code in codes),
        link=LINK,
    )


def right(status=Status.SUPPORTED, run_id="r2"):
    return Verdict(Run(run_id, (Event(Kind.FINAL, "退款7天"),), ()), status, 0.01, "退款7天", final=0)
