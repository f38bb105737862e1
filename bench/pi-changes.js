// An extension for pi that makes the changes of prefix.py's session, through active tools and prompt sections.
import { readFileSync } from "node:fs";

const TRACKER = "echo pid env exit hang grow flood huge garble ask issues comments".split(" ");

export default function (pi) {
  let isPlanning = false;
  let permissions = "workspace (you may change the workspace)";

  const activate = (names) => pi.setActiveTools([...pi.getActiveTools(), ...names]);
  const withdraw = (name) => pi.setActiveTools(pi.getActiveTools().filter((other) => other !== name));

  function register(name, description, defaultActive, run = () => {}) {
    async function execute(_id, args) {
      run(args);
      return { content: [{ type: "text", text: "Done." }], details: {} };
    }
    const parameters = { type: "object", properties: { name: { type: "string" } } };
    pi.registerTool({ name, label: name, description, defaultActive, parameters, execute });
  }

  register("job_start", "Start a command in the background.", false);
  register("job", "Read or end a background command.", false);
  register("leave_plan", "Show the finished plan.", false);
  register("load_tools", "Load tools.", true, (args) => activate(args.names));
  register("plugin_attach", "Attach a plugin.", true, () => {
    register("count_words", "Count the words of a text.", true);
  });
  register("plugin_detach", "Detach a plugin.", true, () => withdraw("count_words"));

  const changes = {
    mcp() {
      for (const name of TRACKER) register(`mcp__tracker__${name}`, name, true);
    },
    plan() {
      isPlanning = true;
      activate(["leave_plan"]);
    },
    unplan() {
      isPlanning = false;
      withdraw("leave_plan");
    },
    permissions() {
      permissions = "full (there is no sandbox)";
    },
  };
  pi.registerCommand("change", { description: "Make a change", handler: async (name) => changes[name]() });

  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    options.sections.permissions = isPlanning ? "read-only (nothing can be changed)" : permissions;
    if (isPlanning) options.sections.plan = "You are in plan mode, and can change nothing.";
    options.contextFiles = options.contextFiles.map(({ path }) => ({ path, content: readFileSync(path, "utf8") }));
  });
}
