/** A request or response body, which /openapi.json describes. */
type Json = any;

/** A form field. Its control, default and help text come from the schema of the route's request. */
interface Field {
  /** The dotted path in the request body. A final `*` stands for all remaining fields of that model. */
  path: string;
  /** Default: from the path's last key. Fields with the same label share their value. */
  label?: string;
  initial?: string;
  placeholder?: string;
  choices?: string[];
}

/** One request that answers a question. */
interface Mode {
  label?: string;
  route: string;
  /** The fixed part of the request. The web, its name and the fields' values are added. */
  body?: Json;
  fields: Field[];
  moreFields?: Field[];
  buttonLabel: string;
  /** `response` is the job's final status if `route` submits a job. */
  buildAnswer(response: Json): Answer | Promise<Answer>;
}

interface Question {
  title: string;
  /** The label of the mode selector, which appears if there are several modes. */
  modeLabel?: string;
  modes: Mode[];
}

interface Verdict {
  level: "pass" | "warning" | "fail" | "neutral";
  title: string;
  detail?: string;
}

type Metric = [label: string, value: string, note?: string];

interface Answer {
  verdict?: Verdict;
  metrics?: Metric[];
  /** Whether the metrics were simulated or predicted, and under which conditions. */
  conditions?: string;
  notes?: string[];
  content?: HTMLElement[];
  /** Base64 contents by file name. */
  files?: Record<string, string>;
  /** A report's HTML. Default: `report.html` in `files`. */
  report?: string;
  /** The start of the heading of the report's section to show first. */
  section?: string;
}

interface Job {
  id: string;
  kind: string;
  name: string;
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  progress: { stage: string; done: number; total: number };
  error: { message: string; field: string | null } | null;
  submitted: string;
  files: string[];
}
