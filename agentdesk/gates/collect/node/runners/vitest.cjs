// Vitest has no way to add a reporter that keeps the project's, so this listens to what it tells them all.
'use strict';

const { existsSync, readdirSync } = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { tracing, start } = require('../results.cjs');

module.exports = async function (command) {
  const dist = path.join(path.dirname(command), 'dist');
  const Vitest = await findVitestClass(dist);
  if (Vitest && tracing) leaveOutUnwanted(Vitest);
  if (Vitest) followReports(Vitest);
  else followReporters(await import(pathToFileURL(path.join(dist, 'reporters.js'))));
};

// The package exports the class only as a type. Since version 3 a chunk does export it, under a hashed name.
async function findVitestClass(dist) {
  const chunks = path.join(dist, 'chunks');
  const name = existsSync(chunks) && readdirSync(chunks).find((name) => name.startsWith('cli-api.'));
  const exported = name ? await import(pathToFileURL(path.join(chunks, name))) : {};
  return Object.values(exported).find((value) => value?.name === 'Vitest');
}

function leaveOutUnwanted({ prototype }) {
  const runFiles = prototype.runFiles;
  prototype.runFiles = function (specifications, ...args) {
    return runFiles.call(this, tracing.choose(specifications, ({ moduleId }) => moduleId), ...args);
  };
}

function followReports({ prototype }) {
  const report = prototype.report;
  let listener;
  prototype.report = function (event, ...args) {
    if (event === 'onInit') listener ??= listen(this);
    listener?.(event, ...args);
    return report.call(this, event, ...args);
  };
}

// Before version 3, the instance is only to be had from a built-in reporter.
function followReporters({ ReportersMap }) {
  for (const { prototype } of Object.values(ReportersMap)) {
    const onInit = prototype.onInit;
    prototype.onInit = function (vitest) {
      const listener = listen(vitest);
      if (listener) vitest.reporters.push({ onFinished: (...args) => listener('onFinished', ...args) });
      return onInit?.call(this, vitest);
    };
  }
}

function listen(vitest) {
  const results = start('vitest');
  const added = new Set();
  let complete = true;

  function addTask(file, task, names) {
    const { state = task.mode, errors = [] } = task.result ?? {};
    const add = (outcome) => results.add(file.filepath, names, outcome, errors.map(describe).join('\n'));
    if (task.tasks) {
      task.tasks.forEach((child) => addTask(file, child, [...names, child.name]));
      // A file that did not load, or a suite whose hook failed.
      if (state === 'fail' && errors.length) add('failed');
    } else if (state === 'pass') add('passed');
    else if (state === 'fail') add('failed');
    else if (state === 'skip' || state === 'todo') add('skipped');
    else complete = false;
  }

  function addFile(file) {
    if (!added.has(file.id)) addTask(file, file, [file.projectName]);
    added.add(file.id);
  }

  function finish(unhandled = [], reason) {
    vitest.state.getFiles().forEach(addFile);
    for (const error of vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : unhandled) {
      results.add(error?.VITEST_TEST_PATH, ['unhandled error'], 'failed', describe(error));
    }
    const bailed = vitest.config.bail && results.failures >= vitest.config.bail;
    results.end(complete && !bailed && reason !== 'interrupted');
  }

  return results?.guard((event, ...args) => {
    if (event === 'onTestModuleEnd') addFile(args[0].task);
    // The second is the name before version 3.
    if (event === 'onTestRunEnd' || event === 'onFinished') finish(args[1], args[2]);
  });
}

function describe(error) {
  const { message = String(error), diff, stack = '' } = error ?? {};
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) && !line.includes('/node_modules/'));
  return [message, diff, ...frames].filter(Boolean).join('\n');
}
//# sourceURL=agentdesk/vitest.cjs
