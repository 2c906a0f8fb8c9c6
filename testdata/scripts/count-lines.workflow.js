export const meta = {
  name: "count-lines",
  description: "Count the lines of each tracked file, with commands and no model",
  phases: [{ title: "List" }, { title: "Count" }],
};

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const sh = (command, options) => agent(command, { model: "shell/sh", ...options });

phase("List");
const listed = await sh(`git -c core.quotePath=false ls-files -- ${quote(args?.pattern ?? "*")} | head -n 100`, { label: "list" });
const files = listed.split("\n").filter(Boolean);

phase("Count");
const counts = await parallel(files.map((file) => () => sh(`wc -l < ${quote(file)}`, { label: file, schema: { type: "integer" } })));
return Object.fromEntries(files.map((file, i) => [file, counts[i]]));
