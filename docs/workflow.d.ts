// The globals of a packetflow script, for editors. See scripts.md.

/** What `export const meta` holds. It describes a script, and grants it nothing. */
interface WorkflowMeta {
  name: string;
  description: string;
  whenToUse?: string;
  phases?: Array<string | { title: string; detail?: string; model?: string }>;
}

interface AgentOptions {
  /** Names the job in progress and in lists. */
  label?: string;
  /** Puts this call in a phase, whatever `phase()` last said. */
  phase?: string;
  /** A JSON Schema. The call then gives the validated value, and not text. */
  schema?: object;
  /** A name from `[models]`, `PROVIDER/MODEL`, or `"shell/sh"` to run the prompt as a command. */
  model?: string;
  effort?: "low" | "medium" | "high" | "xhigh" | "max";
  /** Lets the agent write, in a worktree and on a branch of its own. */
  isolation?: "worktree";
  /** A built-in type, or the name of a file in `.zcode/agents` or `.claude/agents`. */
  agentType?: "general-purpose" | "Explore" | "Plan" | (string & {});
  /** The only tools that the agent gets. */
  tools?: string[];
  /** Skills that `policy.skills` allows. */
  skills?: string[];
  /** Added to the end of the system prompt. */
  instructions?: string;
  maxTurns?: number;
  timeoutMs?: number;
  /** For built-in scripts only. */
  systemPrompt?: string;
  /** For built-in scripts only. */
  subagents?: boolean;
}

/** Runs one agent. A failure throws, or gives null under `.claude/workflows` and with `--on-agent-error null`. */
declare function agent<T = any>(prompt: string, options: AgentOptions & { schema: object }): Promise<T>;
declare function agent(prompt: string, options?: AgentOptions): Promise<string>;

/** Runs the functions side by side, and waits for all. One that fails gives null. */
declare function parallel<T>(thunks: ReadonlyArray<(() => T) | Promise<T>>): Promise<Array<Awaited<T> | null>>;

type Stage<Previous, Item, Next> = (previous: Awaited<Previous>, item: Item, index: number) => Next;

/** Takes each item through the stages, with no barrier between them. An item that fails gives null. */
declare function pipeline<I, A>(items: readonly I[], a: Stage<I, I, A>): Promise<Array<Awaited<A> | null>>;
declare function pipeline<I, A, B>(items: readonly I[], a: Stage<I, I, A>, b: Stage<A, I, B>): Promise<Array<Awaited<B> | null>>;
declare function pipeline<I>(items: readonly I[], ...stages: Array<Stage<any, I, any>>): Promise<any[]>;

/** Puts the calls that follow in this branch in a phase. */
declare function phase(title: string): void;

/** Adds a line to the run's log. */
declare function log(...values: unknown[]): void;

/** Runs another workflow, a script or TOML, one level deep. */
declare function workflow<T = any>(nameOrRef: string | { scriptPath: string }, args?: unknown): Promise<T>;

/** The run's input, or undefined. */
declare const args: any;

/** The run's tokens, nested workflows included. */
declare const budget: {
  /** Null without a limit. */
  readonly total: number | null;
  spent(): number;
  /** Infinity without a limit. */
  remaining(): number;
};
