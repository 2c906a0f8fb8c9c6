export const meta = {
  name: "audit",
  description: "Find bugs in each folder, and check each one",
  phases: [{ title: "Find" }, { title: "Check" }],
};

const BUGS = { type: "object", required: ["bugs"], properties: { bugs: { type: "array", items: { type: "string" } } } };

const checked = await pipeline(
  (args?.folders ?? "src").split(","),
  (folder) => agent(`List the bugs in ${folder}, each with path:line.`, { phase: "Find", schema: BUGS }),
  (found) => parallel(found.bugs.map((bug) => () => agent(`Try to disprove this: ${bug}`, { phase: "Check" }))),
);
return checked.filter(Boolean).flat();
