// QUnit has public events. It does not say which file a test is in, so the package stands in for it.
'use strict';

const { start } = require('../results.cjs');

module.exports = function ({ exports: QUnit }) {
  // Tools that drive a browser load QUnit too.
  if (!/\/qunit(\.js)?$/.test(process.argv[1])) return;
  const results = start('qunit');
  if (!results) return;
  const on = (event, listener) => QUnit.on(event, results.guard(listener));
  on('testEnd', ({ fullName, status, errors }) => {
    const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
    results.add('.', fullName, outcome, errors.map(({ message, stack }) => `${message}\n${stack}`).join('\n'));
  });
  on('runEnd', () => results.end(true));
};
//# sourceURL=agentdesk/qunit.cjs
