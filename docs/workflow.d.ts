// The globals of a packetflow script, for editors. See scripts.md.

/** What `export const meta` holds. It describes a script, and grants it nothing. */
interface WorkflowMeta {
  name: string;
  description?: string;
  whenToUse?: string;
  phases?: Array<string | { title: string; detail?: string; model?: string }>;
  /** The keys of `args`, for listings: each with its default, or null if it is required. */
  inputs?: Record<string, string | null>;
}

/** An agent's result with `detail: true`. It may be copied, and is good only in its own run. */
interface Handle<T = null> {
  /** The job's id. It differs under `--reuse`, so keep it out of prompts. */
  id: string;
  /** The agent's last message, or a command's stdout. */
  text: string;
  /** The validated value, if the call had a schema. */
  value: T;
  /** All that its files differ by from the run's base, with what it got by `from`. Null if nothing. */
  change: {
    files: string[];
    added: number;
    removed: number;
    /** Cut at 64 KiB. */
    patch: string;
    /** The files in which it weakens tests, if there are any. */
    weakened?: string;
  } | null;
  /** The first 200 of the files that it left in `$PACKETFLOW_OUT`, or that `outputs` matched. */
  outputs: { path: string; size: number }[];
}

/** One change, or the merge of several in this order. Each must have a `change`, or for `from` at least `outputs`. */
type Changes = Handle<any> | ReadonlyArray<Handle<any>>;

/** What a check showed. */
interface Verdict {
  /** The job's id. */
  id: string;
  passed: boolean;
  /** The command that was given, or else found. */
  command: string;
  /** The exit status, and what matters of the output. */
  reason: string;
  /** The failed tests that the output names. */
  failed: string[];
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
  /** The call then gives a handle. */
  detail?: boolean;
  /** Patterns for the files that join its outputs, and stay out of its change. It must be able to write. */
  outputs?: string[];
  /** Starts the agent at this change, with these outputs in `$PACKETFLOW_IN`. It can write only with `isolation`. */
  from?: Changes;
  /** What `verify()` gave without `from`. The agent is told of that check, and an edit of it counts as weakening tests. */
  check?: Verdict;
  /** A built-in type, or the name of a file in `.zcode/agents` or `.claude/agents`. */
  agentType?: "general-purpose" | "Explore" | "Plan" | (string & {});
  /** The only tools that the agent gets. Those of an MCP server are mcp__SERVER__TOOL, or mcp__SERVER__* for all. */
  tools?: string[];
  /** Skills that `policy.skills` allows. */
  skills?: string[];
  /** Added to the end of the system prompt. */
  instructions?: string;
  /** Variables for the job's commands, above the run's `--env`. Nothing in them is expanded. */
  env?: Record<string, string>;
  maxTurns?: number;
  timeoutMs?: number;
  /** How many GPUs the job waits for, and has to itself. */
  gpus?: number;
  /** For built-in scripts only. */
  systemPrompt?: string;
  /** For built-in scripts only. */
  subagents?: boolean;
}

/** Runs one agent. A failure throws, or gives null under `.claude/workflows` and with `--on-agent-error null`. */
declare function agent<T = any>(prompt: string, options: AgentOptions & { schema: object; detail: true }): Promise<Handle<T>>;
declare function agent(prompt: string, options: AgentOptions & { detail: true }): Promise<Handle>;
declare function agent<T = any>(prompt: string, options: AgentOptions & { schema: object }): Promise<T>;
declare function agent(prompt: string, options?: AgentOptions): Promise<string>;

/**
 * Runs a check in a throwaway copy of a change, or without `from` of the run's base. An empty
 * command means the project's tests. It throws on a conflict, and if the command cannot run on the change.
 */
declare function verify(command?: string, options?: Pick<AgentOptions, "from" | "env" | "gpus" | "label" | "phase" | "timeoutMs">): Promise<Verdict>;

/** Names the run's change, which `workflows diff` and `apply` take. The last call counts. It throws on a conflict. */
declare function deliver(changes: Changes): Promise<null>;

/** Has the run end as failed. The script goes on, and its result is kept. */
declare function markFailed(reason: string): void;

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
  /** Pauses the run now if so many more calls would pass its limit. */
  expectCalls(count: number): void;
};
