// Written by `autocode hook install`, which leaves it alone once you have edited it.
import { execFile } from "node:child_process"

const COMMAND = @HOOK@
const EVENTS = @EVENTS@
const TIMEOUT_MS = @TIMEOUT@ * 1000

// Resolves to the gate's answer. As in every host, a gate that cannot be run allows the stop.
function askTheGate(cwd, payload) {
  return new Promise((resolve) => {
    const gate = execFile("sh", ["-c", COMMAND], { cwd, timeout: TIMEOUT_MS }, (error, stdout) => {
      try {
        if (error) throw error
        resolve(JSON.parse(stdout || "{}"))
      } catch (cause) {
        resolve({ systemMessage: `autocode: the gate could not be run, so nothing was verified. ${cause}` })
      }
    })
    gate.stdin.on("error", () => {})
    gate.stdin.end(JSON.stringify({ cwd, ...payload }))
  })
}

async function setup(ctx) {
  const blocked = new Set()
  const parentOf = async (sessionID) => (await ctx.session.get({ sessionID })).parentID
  const ask = async (name, payload) =>
    EVENTS.includes(name) ? askTheGate(ctx.location.directory, { hook_event_name: name, ...payload }) : {}

  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    blocked.delete(sessionID)
    if (!(await parentOf(sessionID))) await ask("UserPromptSubmit", { session_id: sessionID, prompt: prompt.text })
  })

  await ctx.session.hook("experimental.idle", async ({ sessionID, background = [] }) => {
    const { parentID, agent } = await ctx.session.get({ sessionID })
    const { reason, systemMessage } = await ask(parentID ? "SubagentStop" : "Stop", {
      session_id: parentID ?? sessionID,
      agent_id: sessionID,
      stop_hook_active: blocked.delete(sessionID),
      permission_mode: agent === "plan" ? "plan" : "default",
      background_tasks: background.map(({ kind }) => ({ type: kind, status: "running" })),
    })
    if (systemMessage) console.error(systemMessage)
    if (!reason) return
    blocked.add(sessionID)
    await ctx.session.synthetic({ sessionID, text: reason }) // unlike a prompt, this does not fire the hook above
  })
}

// OpenCode 1 calls `server`, and has nothing that the gate could use.
export default { id: "autocode", setup, server: async () => ({}) }
