// The buttons with which a person says whether a verdict was right. Pressing one again takes the label back.
function labelButtons(run) {
  if (!LIVE.hasStore || run.status === "no_answer") return null;
  const isAlert = run.status === "unsupported";
  const note = h("span.note", { role: "status" });
  const show = () => {
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === run.label);
    fill(note, run.label === "false-alarm" && !run.muted && say("howToMute"));
  };
  const onclick = async ({ target: { value } }) => {
    try {
      run.label = (await ask("label", { run: run.key, label: value }, value === run.label ? "DELETE" : "PUT")).label;
    } catch (error) {
      return fill(note, h("strong.failed", say("notSaved", error.message)));
    }
    show();
    refresh();
  };
  const labels = isAlert ? ["confirmed", "false-alarm"] : ["missed"];
  const buttons = labels.map((value) => h("button", { value, onclick }, say(value)));
  show();
  const question = h("span", say(isAlert ? "askAlert" : "askMiss"));
  return h("div.labels", { role: "group", "aria-label": say("label") }, question, buttons, note);
}
