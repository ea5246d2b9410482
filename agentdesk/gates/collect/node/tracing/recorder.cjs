// Takes V8's own block counts, and writes down the watched statements among them.
'use strict';

// Taken now, since a project's tests may replace them.
const { appendFileSync } = require('fs');
const { Session } = require('inspector');
const { setTimeout, clearTimeout } = require('timers');
const vm = require('vm');
const { BroadcastChannel, MessagePort, Worker, isMainThread, threadId } = require('worker_threads');
const { Scripts } = require('./scripts.cjs');

const THREAD_PATIENCE_MS = 2000;
const { post } = Session.prototype;
const { pid } = process;

class Recorder {
  constructor(folder, request) {
    this._file = `${folder}/node-${pid}-${threadId}.jsonl`;
    // The threads of loaders and compilers die with their process, and run nothing of the project's.
    const isTool = !isMainThread && !process.env.VITEST && /^$|\/node_modules\//.test(process.argv[1] || '');
    this._owesAnEnd = !isTool;
    this._session = new Session();
    this._session.connect();
    this.scripts = new Scripts(request, (scriptId) => this._sourceOf(scriptId));
    this._ask('Profiler.enable');
    this._ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
    if (this._owesAnEnd) this.write({ event: 'began' });
  }

  // V8 counts from nought again after each call.
  flush() {
    const trace = { test: process.env.AGENTDESK_TEST || '', loaded: [], ran: {}, absent: {}, unmapped: [] };
    for (const script of (this._ask('Profiler.takePreciseCoverage') || { result: [] }).result) {
      const ranges = script.functions.flatMap((each) => each.ranges);
      const found = ranges.some((range) => range.count) && this.scripts.find(script);
      if (!found) continue;
      trace.loaded.push(...found.files);
      trace.unmapped.push(...found.unmapped);
      for (const [file, points] of found.offsets) {
        const where = (test) => points.flatMap((offsets, index) => (test(offsets) ? [index] : []));
        trace.ran[file] = [...(trace.ran[file] || []), ...where((offsets) => offsets.some((at) => ran(ranges, at)))];
        trace.absent[file] = where((offsets) => !offsets.length);
      }
    }
    if (this._isDebugging) this._ask('Debugger.disable');
    this._isDebugging = false;
    if (trace.loaded.length) this.write(trace);
  }

  end() {
    this.flush();
    if (this._owesAnEnd) this.write({ event: 'ended' });
    this._owesAnEnd = false;
  }

  write(line) {
    try {
      appendFileSync(this._file, `${JSON.stringify(line)}\n`);
    } catch (_) {
      // With no end in its file, this process is reported as not counted.
    }
  }

  _sourceOf(scriptId) {
    if (!this._isDebugging) this._ask('Debugger.enable');
    this._isDebugging = true;
    return (this._ask('Debugger.getScriptSource', { scriptId }) || {}).scriptSource;
  }

  // A session in its own thread answers at once.
  _ask(method, parameters) {
    let answer;
    post.call(this._session, method, parameters, (_, result) => (answer = result));
    return answer;
  }
}

// The innermost range decides.
function ran(ranges, offset) {
  let inner = { startOffset: 0, endOffset: Infinity, count: 0 };
  for (const range of ranges) {
    const isAround = range.startOffset <= offset && offset < range.endOffset;
    if (isAround && range.endOffset - range.startOffset <= inner.endOffset - inner.startOffset) inner = range;
  }
  return inner.count > 0;
}

// Once a worker of Jest or Vitest has told of its file, it is killed within moments.
function endBeforeResults(recorder) {
  const isResult = (message) =>
    Array.isArray(message)
      ? message[0] === 0 && process.env.JEST_WORKER_ID
      : message && (message.type === 'testfileFinished' || (message.taskId !== undefined && process.env.VITEST));
  const [sender, method] = isMainThread ? [process, 'send'] : [MessagePort.prototype, 'postMessage'];
  if (!sender[method]) return;
  sender[method] = new Proxy(sender[method], {
    apply(send, self, args) {
      if (isResult(args[0])) recorder.end();
      return send.apply(self, args);
    },
  });
}

// Asking the debugger for a script's source is slow, so what a runner compiles is noted on the way.
function noteSources(recorder) {
  const note = (source, options) => recorder.scripts.note(options.filename || options, source);
  const noting = (compile, at) =>
    new Proxy(compile, {
      apply: (target, self, args) => (note(args[0], args[at] || ''), target.apply(self, args)),
      construct: (target, args, kind) => (note(args[0], args[at] || ''), Reflect.construct(target, args, kind)),
    });
  Object.assign(vm, {
    Script: noting(vm.Script, 1),
    runInThisContext: noting(vm.runInThisContext, 1),
    compileFunction: noting(vm.compileFunction, 2),
  });
}

// A signal skips the `exit` event.
function endBeforeSignals(recorder) {
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.prependOnceListener(signal, () => {
      recorder.end();
      if (!process.listenerCount(signal)) process.kill(pid, signal);
    });
  }
}

// Nor does a thread that is terminated have one. It is asked to end first.
function endBeforeTermination(recorder) {
  if (!BroadcastChannel) return;
  const channelOf = (thread) => new BroadcastChannel(`agentdesk ${thread}`);
  if (!isMainThread) {
    const own = channelOf(threadId);
    own.onmessage = () => {
      recorder.end();
      own.postMessage('ended');
    };
    own.unref();
  }
  const terminate = Worker.prototype.terminate;
  Worker.prototype.terminate = async function (...args) {
    if (this.threadId > 0) {
      const channel = channelOf(this.threadId);
      let timer;
      await new Promise((resolve) => {
        timer = setTimeout(resolve, THREAD_PATIENCE_MS);
        channel.onmessage = resolve;
        this.once('exit', resolve);
        channel.postMessage('end');
      });
      clearTimeout(timer);
      channel.close();
    }
    return terminate.apply(this, args);
  };
}

exports.start = function (folder, request) {
  const recorder = new Recorder(folder, request);
  process.prependListener('exit', () => recorder.end());
  if (isMainThread) endBeforeSignals(recorder);
  endBeforeTermination(recorder);
  endBeforeResults(recorder);
  noteSources(recorder);
  // V8 has one set of counts, and whoever takes them clears them.
  Session.prototype.post = function (method) {
    if (method === 'Profiler.takePreciseCoverage') recorder.write({ event: 'displaced' });
    return post.apply(this, arguments);
  };
  // Jest gives each test file a new context, in a process that it uses again.
  vm.createContext = new Proxy(vm.createContext, {
    apply(create, self, args) {
      if (process.env.JEST_WORKER_ID && /jest-environment/.test(new Error().stack)) recorder.flush();
      return create.apply(self, args);
    },
  });
  return recorder;
};
//# sourceURL=agentdesk/recorder.cjs
