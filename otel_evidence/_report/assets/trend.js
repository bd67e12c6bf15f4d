// The unsupported share over time, as bars that each lead to their runs.
const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
// Each is a whole number of the minutes, hours or days by which the service counts a period of that length.
const STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY];
const MAX_BARS = 48;
const FEW_ANSWERS = 10;

function trendSection(trend, runs) {
  const title = h("h3", say("overTime"));
  if (!trend.length) return h("section.trend", title, h("p.note", say("noTimes")));
  const { periods, step } = periodsOf(trend);
  // One wrong answer in a quiet hour is 100%, and must not flatten the other bars.
  const busy = periods.filter(({ answers, share }) => answers >= FEW_ANSWERS && share > 0);
  const top = Math.max(0.02, Math.ceil(50 * Math.max(...(busy.length ? busy : periods).map(({ share }) => share))) / 50);
  const clock = step < DAY ? { hour: "2-digit", minute: "2-digit" } : { year: "numeric" };
  const when = (ms) => moment(ms, { timeZone: "UTC", month: "short", day: "numeric", ...clock });
  const bar = ({ start, answers, unsupported, share }) => {
    if (!answers) return h("span");
    const height = `${100 * Math.min(1, share / top)}%`;
    const shape = h(answers < FEW_ANSWERS ? "i.few" : "i", { style: { height } });
    const element = linkToRuns({ from: String(start), to: String(start + step) }, shape);
    element.title =
      element.ariaLabel = `${when(start)}: ${percentage(share)}, ${say("ofAnswers", unsupported, answers)}`;
    return element;
  };
  const notes = [
    periods.some(({ answers }) => answers && answers < FEW_ANSWERS) && say("fewAnswers", FEW_ANSWERS),
    trend.reduce((sum, [, , count]) => sum + count, 0) < runs && say("someTimes"),
  ];
  const ticks = [top, top / 2, 0].map((share) => h("span", `${Math.round(100 * share)}%`));
  const ends = [periods[0].start, periods.at(-1).start + (step < DAY ? step : step - 1)];
  return h(
    "section.trend",
    title,
    h(
      "div.chart",
      h("div.ticks", { "aria-hidden": "true" }, ticks),
      h("div.bars", periods.map(bar)),
      h(
        "div.scale",
        ends.map((ms) => h("span", when(ms))),
      ),
    ),
    h("p.note", notes.filter(Boolean).join(" ")),
  );
}

function periodsOf(trend) {
  const first = trend.reduce((least, [ms]) => Math.min(least, ms), Infinity);
  const last = trend.reduce((most, [ms]) => Math.max(most, ms), -Infinity);
  const shortest = (last - first) / (MAX_BARS - 1);
  const step = STEPS.find((each) => each >= shortest) ?? Math.ceil(shortest / DAY) * DAY;
  const place = (ms) => Math.floor(ms / step) - Math.floor(first / step);
  const periods = Array.from({ length: place(last) + 1 }, (_, number) => ({
    start: (Math.floor(first / step) + number) * step,
    answers: 0,
    unsupported: 0,
  }));
  for (const [ms, status, count] of trend) {
    if (status !== "no_answer") periods[place(ms)].answers += count;
    if (status === "unsupported") periods[place(ms)].unsupported += count;
  }
  return { step, periods: periods.map((each) => ({ ...each, share: each.unsupported / (each.answers || 1) })) };
}
