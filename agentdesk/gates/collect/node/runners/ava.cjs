// AVA takes no reporters, so this listens to the changes of state that its own are drawn from.
'use strict';

const path = require('path');
const { pathToFileURL } = require('url');
const { start } = require('../results.cjs');

const FILE_FAILURES = new Set([
  'internal-error',
  'missing-ava-import',
  'process-exit',
  'uncaught-exception',
  'unhandled-rejection',
  'worker-failed',
]);

module.exports = async function (command) {
  const lib = command.replace(/(entrypoints\/)?cli\.m?js$/, 'lib');
  const { prototype } = (await import(pathToFileURL(path.join(lib, 'run-status.js')))).default;
  let stats;
  const results = start('ava', () => !stats || (!stats.remainingTests && stats.byFile.size >= stats.files));
  if (!results) return;
  const failedFiles = new Set();

  const record = results.guard(({ type, testFile, title, err, skip, todo, knownFailing, pendingTests }) => {
    if (type === 'test-passed') results.add(testFile, [title], knownFailing ? 'skipped' : 'passed');
    if (type === 'selected-test' && (skip || todo)) results.add(testFile, [title], 'skipped');
    if (type === 'test-failed' || type === 'hook-failed') results.add(testFile, [title], 'failed', describe(err));
    if (FILE_FAILURES.has(type) && !failedFiles.has(testFile)) {
      failedFiles.add(testFile);
      results.add(testFile, testFile ? [] : [type], 'failed', err ? describe(err) : type);
    }
    if (type === 'timeout') {
      for (const [file, titles] of pendingTests) {
        titles.forEach((pending) => results.add(file, [pending], 'failed', 'timed out'));
      }
    }
  });

  const emitStateChange = prototype.emitStateChange;
  prototype.emitStateChange = function (event) {
    const value = emitStateChange.call(this, event);
    stats = this.stats;
    record(event);
    return value;
  };
};

function describe({ message, formattedError, formattedDetails, values, stack }) {
  const details = (formattedDetails ?? values ?? []).map(({ label, formatted }) => `${label}\n${formatted}`);
  return [stack?.includes(message) ? '' : message, formattedError, ...details, stack].filter(Boolean).join('\n');
}
//# sourceURL=agentdesk/ava.cjs
