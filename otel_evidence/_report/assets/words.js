// The page's own words, as [English, Chinese]. "{}" takes the next value.
const WORDS = {
  title: ["Evidence report", "证据报告"],
  otherLanguage: ["中文", "English"],
  theme: ["Light or dark", "切换明暗"],
  claim: ["claim", "陈述"],
  find: ["search", "搜索"],
  runs: ["Runs", "任务"],
  shown: ["{} of {} runs", "{} / {} 个任务"],
  search: ["Search text and ids", "搜索文本或 ID"],
  status: ["Status", "状态"],
  all: ["All", "全部"],
  source: ["tool", "工具"],
  anySource: ["Any tool", "全部工具"],
  finding: ["finding", "问题"],
  anyFinding: ["Any finding", "全部问题"],
  clear: ["Clear filters", "清除筛选"],
  noMatch: ["No run matches these filters.", "没有符合筛选条件的任务。"],
  noRuns: ["There are no runs in this report.", "这份报告里没有任务。"],
  notFound: ["No run here has the id “{}”.", "这里没有 ID 为“{}”的任务。"],
  back: ["← All runs", "← 全部任务"],
  remove: ["Remove the filter {}", "移除筛选：{}"],
  anyAgent: ["Any agent", "全部智能体"],
  anyRelease: ["Any release", "全部版本"],
  anyLabel: ["Any label", "全部标注"],
  none: ["(none)", "（无）"],
  order: ["Order", "排序"],
  worst: ["Worst first", "最严重在前"],
  newest: ["Newest first", "最新在前"],
  from: ["from", "起"],
  to: ["before", "止"],
  working: ["still reading: {}", "仍在读取：{}"],
  damaged: ["This run is damaged in the store.", "这个任务在存储中已损坏。"],
  offline: ["The service did not answer, so this page may be out of date. {}", "服务没有响应，页面可能已过时。{}"],
  noRunsYet: ["No runs yet. They appear here as they are checked.", "还没有任务。检查完成后会自动显示。"],
  onlyRecent: [
    "Only the newest runs are kept. Start the service with --store to keep more, and to label them.",
    "只保留最近的任务。用 --store 启动服务，可保留更多任务并加以标注。",
  ],

  overview: ["Overview", "概览"],
  headline: ["of answers are unsupported", "的回答无依据"],
  ofAnswers: ["{} of {} answers", "{} / {} 个回答"],
  ofThemMuted: [", {} of them muted", "，其中 {} 个已静音"],
  overTime: ["Unsupported share over time (UTC)", "无依据比例的变化（UTC）"],
  noTimes: ["These runs have no times.", "这些任务没有时间。"],
  someTimes: ["Runs without a time are left out.", "没有时间的任务未计入。"],
  fewAnswers: ["A pale bar has fewer than {} answers, and may be cut at the top.", "浅色柱表示回答少于 {} 个，顶部可能被截去。"],
  frequent: ["Most frequent faults", "最常见的错误"],
  "by.agent": ["By agent", "按智能体"],
  "by.release": ["By release", "按版本"],
  "by.source": ["By the tool blamed", "按涉及的工具"],
  "by.finding": ["By finding", "按问题"],
  "by.model": ["By model", "按模型"],
  "by.service": ["By service", "按服务"],
  unblamed: ["Unsupported answers that blame no tool: {}", "不涉及任何工具的无依据回答：{}"],
  share: ["Share", "比例"],

  muted: ["Muted", "已静音"],
  mutedFor: ["It raises no alert: {}", "不会告警：{}"],
  label: ["label", "标注"],
  unlabelled: ["Not labelled", "未标注"],
  "false-alarm": ["False alarm", "误报"],
  confirmed: ["Confirmed", "确认有误"],
  missed: ["Missed", "漏报"],
  askAlert: ["Is the answer really wrong?", "回答确实有误吗？"],
  askMiss: ["Is the answer wrong after all?", "回答其实有误吗？"],
  howToMute: [
    "To stop this alert too, run “otel-evidence label” with --mute.",
    "如需停止此告警，请运行“otel-evidence label”并加上 --mute。",
  ],
  notSaved: ["The label was not saved. {}", "标注未保存。{}"],

  unsupported: ["Unsupported", "无依据"],
  unverifiable: ["Unverifiable", "无法核实"],
  uncertain: ["Uncertain", "不确定"],
  supported: ["Supported", "有依据"],
  abstained: ["Abstained", "未作断言"],
  no_answer: ["No answer", "没有回答"],
  "why.unsupported": ["A claim is contradicted or has no evidence.", "有陈述与证据矛盾，或缺少证据。"],
  "why.unverifiable": ["The answer or its evidence was hidden, cut or lost.", "回答或证据被隐藏、截断或丢失。"],
  "why.uncertain": ["A claim could be neither confirmed nor refuted.", "有陈述既无法证实，也无法否定。"],
  "why.supported": ["Every claim has a quote.", "每条陈述都有引文。"],
  "why.abstained": ["The answer claims nothing.", "回答没有作出任何断言。"],
  "why.no_answer": ["The run ended without an answer.", "任务结束时没有回答。"],

  no_observation: ["No observation", "没有观察结果"],
  unknown_source: ["Unknown source", "来源不存在"],
  wrong_source: ["Wrong source", "来源有误"],
  value_mismatch: ["Value mismatch", "数值不符"],
  contradiction: ["Contradiction", "与证据矛盾"],
  unsupported_claim: ["Unsupported claim", "陈述缺少依据"],
  unperformed_action: ["Unperformed action", "操作并未执行"],
  uncertain_claim: ["Uncertain claim", "陈述无法确定"],
  repeated_action: ["Repeated action", "重复调用"],
  repeated_failure: ["Repeated failure", "反复失败"],
  unanswered_call: ["Unanswered call", "调用没有返回"],
  orphan_observation: ["Orphan observation", "结果没有对应调用"],
  evidence_gap: ["Evidence gap", "证据缺失"],

  run: ["run", "任务"],
  trace: ["trace", "trace"],
  service: ["service", "服务"],
  agent: ["agent", "智能体"],
  release: ["release", "版本"],
  model: ["model", "模型"],
  session: ["session", "会话"],
  raised: ["The run raised", "任务抛出异常"],
  ended: ["ended", "结束于"],
  took: ["took", "耗时"],
  stopped: ["stopped", "停止原因"],
  "stop.answered": ["answered", "已回答"],
  "stop.error": ["error", "出错"],
  "stop.cancelled": ["cancelled", "已取消"],
  "stop.timeout": ["timeout", "超时"],
  noReason: ["no reason recorded", "未记录"],
  risk: ["risk", "风险"],
  judge: ["judge", "评审模型"],
  judgeNote: ["{} (the rules alone: {}; {} tokens)", "{}（仅凭规则：{}；{} 个词元）"],
  noOpinion: ["{} gave no opinion ({})", "{} 未给出意见（{}）"],
  judged: ["The judge decided this.", "此项由评审模型判定。"],
  judgeSays: ["The judge decided this: {}", "此项由评审模型判定：{}"],
  openTrace: ["Open the trace ↗", "打开 trace ↗"],
  sameTrace: ["Also in this trace:", "同一 trace 中还有："],
  findings: ["Findings", "发现的问题"],
  asked: ["Asked", "提问"],
  answer: ["Answer", "回答"],
  cites: ["Cites {}", "引用 {}"],
  evidence: ["Evidence for claim {} of {}", "陈述 {} / {} 的证据"],
  nearest: ["Nearest evidence to claim {} of {}", "与陈述 {} / {} 最接近的证据"],
  noQuote: ["No observation speaks to this claim.", "没有任何观察结果涉及这条陈述。"],
  noNeed: ["This states nothing that needs evidence.", "这句话不需要证据。"],
  notKept: ["No text was kept.", "没有保留文本。"],
  empty: ["(empty)", "（空）"],
  unnamed: ["unnamed source", "未命名来源"],
  user: ["the user", "用户"],
  call: ["call", "调用"],
  document: ["document", "文档"],
  position: ["position", "位置"],
  version: ["version", "版本"],
  ref: ["ref", "ref"],
  arguments: ["arguments", "参数"],

  calls: ["Calls", "调用"],
  noCalls: ["This run made no calls.", "这个任务没有发起调用。"],
  byOrder: ["Drawn in order: the events have no times.", "事件没有时间，按先后顺序绘制。"],
  earlier: ["From earlier turns, the prompt or sub-agents", "来自此前的对话、提示词或子智能体"],
  more: ["Show more ({} left)", "显示更多（还有 {} 项）"],
  used: ["used", "已采用"],
  ignored: ["ignored", "未采用"],
  failed: ["failed", "失败"],
  unanswered: ["never answered", "没有返回"],
  late: ["after the answer", "晚于回答"],
  hidden: ["hidden or cut", "被隐藏或截断"],
  returned: ["returned", "已返回"],
  parallel: ["parallel", "并行"],
  noAction: ["no action", "没有对应调用"],
  critical: ["critical path", "关键路径"],
  offPath: ["off the path", "非关键路径"],
  answerTime: ["answer", "回答"],
  waiting: ["Where the waiting went", "等待时间"],
  callCount: ["calls", "次数"],
  rest: ["no call open, such as the model's time", "没有调用进行中（如模型耗时）"],
  total: ["in all", "合计"],
  onPath: ["on the critical path", "在关键路径上"],
  ofRun: ["share of the run", "占任务时长"],
};

// Each status has a shape as well as a colour.
const SIGNS = { unsupported: "✕", unverifiable: "?", uncertain: "~", supported: "✓", abstained: "–", no_answer: "∅" };
const STATUSES = Object.keys(SIGNS);

const FAULTS = [
  ...["no_observation", "unknown_source", "wrong_source", "value_mismatch", "contradiction"],
  ...["unsupported_claim", "unperformed_action"],
];

// A choice that outlasts the page, where the browser allows that. With a value, it is saved.
function remembered(name, value) {
  try {
    if (value) localStorage.setItem(`otel-evidence.${name}`, value);
    return localStorage.getItem(`otel-evidence.${name}`);
  } catch {
    return null;
  }
}

let chinese = (remembered("language") ?? navigator.language).startsWith("zh");

function say(key, ...values) {
  const phrase = Object.hasOwn(WORDS, key) ? WORDS[key][Number(chinese)] : key;
  return phrase.replaceAll("{}", () => values.shift().toLocaleString("en"));
}

const figure = (number) => number.toLocaleString("en");
const percentage = (share) => `${(100 * share).toFixed(1)}%`;

function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds >= 3600) return `${figure(Math.floor(seconds / 3600))} h ${Math.floor((seconds % 3600) / 60)} min`;
  if (ms >= 59950) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Number(ms.toFixed(ms >= 10 ? 0 : 2))} ms`;
}

function moment(ms, options) {
  return new Date(ms).toLocaleString(chinese ? "zh-CN" : "en-GB", options);
}
