// Written by agentdesk, as are the two values above. This plugin gives OpenCode the hooks that other agent CLIs have.
import { spawn } from "node:child_process"

const CHANGING_TOOLS = ["bash", "edit", "write", "apply_patch"]

export const Agentdesk = async ({ client, directory }) => {
  // A worktree that is connected has a second copy of this file.
  const copies = (globalThis.agentdeskCopies ??= {})
  if ((copies[directory] ??= import.meta.url) !== import.meta.url) return {}

  // Unattended, the desk hears questions and endings from the server itself.
  const isHosted = process.env.AGENTDESK_SESSION && process.argv.includes("serve")
  const calls = new Map()
  const questions = new Map()
  const reminders = new Map()

  // Resolves to the hook's answer. One that fails has none, and so decides nothing.
  const hook = (name, fields, signal) =>
    new Promise((resolve) => {
      const child = spawn("/bin/sh", ["-c", `exec ${wiring.hook}`], { signal, stdio: ["pipe", "pipe", "ignore"] })
      const output = []
      child.stdout.on("data", (chunk) => output.push(chunk))
      child.on("error", () => resolve(null))
      child.on("close", (status) => resolve(status === 0 && output.length ? JSON.parse(Buffer.concat(output)) : null))
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name: name, cwd: directory, ...fields }))
    })

  const isSubagent = async (id) => Boolean((await client.session.get({ path: { id } })).data?.parentID)
  // A subagent in the background wakes the session when it ends, so until then it has only paused.
  const isPaused = async (id) => {
    const states = (await client.session.status()).data ?? {}
    const children = (await client.session.children({ path: { id } })).data ?? []
    return children.some((child) => (states[child.id]?.type ?? "idle") !== "idle")
  }
  const textOf = (parts) => parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n")
  const messagesOf = async (id) =>
    (await client.session.messages({ path: { id } })).data.filter(({ info }) => info.role === "assistant")

  // As the same agent and model, which OpenCode would otherwise put back to its defaults.
  const tell = (id, info, text, noReply) => {
    const model = info && { providerID: info.providerID, modelID: info.modelID }
    const body = { agent: info?.agent, model, noReply, parts: [{ type: "text", text }] }
    return client.session.prompt({ path: { id }, body })
  }

  // OpenCode's own dialog is open meanwhile, and the first answer counts.
  const ask = async (name, subject, asked) => {
    questions.set(asked.id, new AbortController())
    const body = await hook(name, { asked, tool_input: calls.get(asked.tool?.callID) }, questions.get(asked.id).signal)
    if (questions.delete(asked.id) && body) await client._client.post({ url: `/${subject}/${asked.id}/reply`, body })
  }

  const handBack = async (id) => {
    const reminder = reminders.get(id)
    if (reminders.delete(id)) await tell(id, reminder.info, reminder.text, true)
  }

  const stop = async (id) => {
    if (await isSubagent(id)) return
    const messages = await messagesOf(id)
    const last = messages.at(-1)
    if (last?.info.error) return hook("StopFailure", { error: last.info.error })
    if (!last || last.info.summary || (await isPaused(id))) return
    const answer = await hook("Stop", { last_message: textOf(last.parts), messages: messages.map(({ info }) => info) })
    if (answer?.to_mend) await tell(id, last.info, answer.to_mend, false)
  }

  const resume = async ({ id, text }) => {
    await hook("SessionStart", { session_id: id })
    if (text) await tell(id, (await messagesOf(id)).findLast(({ info }) => !info.summary)?.info, text, false)
  }

  // Not awaited: the server answers only once its plugins have loaded.
  if (resumed) resume(resumed)
  resumed = null

  return {
    config: async (config) => {
      // OpenCode allows nearly everything. The last rule that fits decides, so ours go ahead of the person's own,
      // under names that cannot displace theirs.
      const servers = Object.keys(config.mcp ?? {}).filter((name) => name !== "agentdesk")
      const tools = ["bash", "edit", "webfetch", ...servers.map((name) => `${name.replace(/[^\w-]/g, "_")}_`)]
      config.permission = { ...Object.fromEntries(tools.map((tool) => [`${tool}*`, "ask"])), ...config.permission }
      config.mcp = { ...config.mcp, agentdesk: { type: "local", command: wiring.mcp } }
    },

    // With the password, a command could answer the agent's own requests.
    "shell.env": async (_, { env }) => {
      if (isHosted) env.OPENCODE_SERVER_PASSWORD = ""
    },

    "tool.execute.before": async ({ tool, callID }, { args }) => {
      calls.set(callID, args)
      if (!CHANGING_TOOLS.includes(tool)) return
      // Under these names, the hook can let a harmless call through without opening anything.
      const tool_input = { ...args, file_path: args.filePath, dir_path: args.workdir }
      const answer = await hook("PreToolUse", { tool_name: tool, tool_input })
      if (answer?.denial) throw new Error(answer.denial)
    },

    "tool.execute.after": async ({ callID }) => void calls.delete(callID),

    "chat.message": async ({ sessionID }, { parts }) => {
      if (isHosted || (await isSubagent(sessionID))) return
      await hook("UserPromptSubmit", { session_id: sessionID, prompt: textOf(parts) })
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      if (await isSubagent(sessionID)) return
      const messages = await messagesOf(sessionID)
      const last_message = messages.map(({ parts }) => textOf(parts)).findLast(Boolean) ?? ""
      const text = (await hook("PreCompact", { last_message }))?.reminder
      const info = messages.findLast(({ info }) => !info.summary)?.info
      if (text && info) reminders.set(sessionID, { text, info })
    },

    // OpenCode waits for this, so the reminder is in its next request. A compaction by hand has only the event.
    "experimental.compaction.autocontinue": ({ sessionID }) => handBack(sessionID),

    event: async ({ event: { type, properties } }) => {
      if (type === "session.compacted") await handBack(properties.sessionID)
      if (isHosted) return
      if (type === "permission.asked") await ask("PermissionRequest", "permission", properties)
      if (type === "question.asked") await ask("Question", "question", properties)
      if (type === "session.idle") await stop(properties.sessionID)
      if (["permission.replied", "question.replied", "question.rejected"].includes(type)) {
        questions.get(properties.requestID)?.abort()
        questions.delete(properties.requestID)
      }
    },
  }
}
