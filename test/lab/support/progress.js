/** Reports each scenario as it ends. Jest's own reporter waits for the whole file, which takes many minutes. */
module.exports = class {
  onTestCaseResult(_file, { status, fullName, duration, failureMessages }) {
    process.stderr.write(
      [`  ${status} in ${Math.round(duration / 1000)} s: ${fullName}`, ...failureMessages, ''].join('\n'),
    );
  }
};
