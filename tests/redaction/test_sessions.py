"""The secrets of the latest sessions are kept for their later turns."""

from otel_evidence._redaction import Privacy, Secrets, SessionSecrets, redact_text


def test_a_session_that_goes_on_keeps_its_secrets_while_idle_ones_are_let_go():
    sessions = SessionSecrets(max_forms=30)
    for number in range(100):
        redact_text(f"password: lantern-{number}", Privacy(), named := Secrets())
        sessions.share(str(number), named)
        sessions.share("0", Secrets())

    shown = [redact_text(f"Try lantern-{name}.", Privacy(), sessions.of(name)) for name in ("0", "1", "99")]

    assert ["lantern" in text for text in shown] == [False, True, False]
