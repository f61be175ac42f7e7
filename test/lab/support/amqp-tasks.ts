// Usage, inside the lab: AMQP_URL=… amqp-tasks.ts TASK QUEUE. Prints the task's result as JSON.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';

const [task, queue] = process.argv.slice(2);
const { AMQP_URL, AMQP_CA: ca, AMQP_SERVER_NAME: servername } = process.env;
const MESSAGE = Buffer.alloc(2 ** 20, 'x');

const TASKS = {
  /** Declares the queue as an application does, and returns how often one message is delivered, up to 30 times. */
  async redeliver(connection) {
    const publisher = await connection.createConfirmChannel();
    await publisher.assertQueue(queue, { durable: true });
    publisher.sendToQueue(queue, Buffer.from('poison'), { persistent: true });
    await publisher.waitForConfirms();
    let deliveries = 0;
    for (; deliveries < 30; deliveries++) {
      // A channel that closes with the message unacknowledged is a consumer that crashed.
      const consumer = await connection.createChannel();
      if (!(await consumer.get(queue))) break;
      await consumer.close();
      await sleep(50);
    }
    return deliveries;
  },

  /** Publishes until the broker blocks the connection, and returns why, and how many messages it has confirmed. */
  async flood(connection) {
    const channel = await connection.createConfirmChannel();
    let [confirmed, reason] = [0, ''];
    const blocked = once(connection, 'blocked').then(([text]) => (reason = text));
    while (!reason && confirmed < 10_000) {
      for (let i = 0; i < 4; i++)
        channel.sendToQueue(queue, MESSAGE, { persistent: true }, (error) => error || confirmed++);
      await Promise.race([channel.waitForConfirms(), blocked]);
    }
    return { reason, confirmed };
  },

  async drain(connection) {
    const channel = await connection.createChannel();
    let [received, last] = [0, Date.now()];
    await channel.prefetch(10);
    await channel.consume(queue, (message) => {
      channel.ack(message);
      [received, last] = [received + 1, Date.now()];
    });
    while (Date.now() - last < 3000 || (await channel.checkQueue(queue)).messageCount > 0) await sleep(500);
    return received;
  },
};

connect(AMQP_URL, { ca, servername })
  .then(TASKS[task])
  .then((result) => process.stdout.write(JSON.stringify(result), () => process.exit()));
