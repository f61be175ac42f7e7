// The example stacks' addresses exist only in the lab. In a unit test, a connection to any host but this one fails unmade.
const { Socket } = require('node:net');

if (!Socket.prototype.connect.isLoopbackOnly) {
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (...args) {
    const [first, second] = args.flat();
    const host = typeof first === 'object' ? first.host : second;
    if (typeof host !== 'string' || /^(localhost|127\..*|::1)$/.test(host)) return connect.apply(this, args);
    this.connecting = true;
    setImmediate(() => this.destroy(Object.assign(new Error('connect ENETUNREACH'), { code: 'ENETUNREACH' })));
    return this;
  };
  Socket.prototype.connect.isLoopbackOnly = true;
}
