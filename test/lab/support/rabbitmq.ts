import * as lab from '../../../lab';
import type { Cluster } from './cluster';
import { note, type Stack } from './stack';

/** The brokers of one of the lab's stacks, seen with kubectl and a real AMQP client. */
export class RabbitMq {
  constructor(
    private readonly stack: Stack,
    private readonly cluster: Cluster,
  ) {}

  async ctl(args: string) {
    return JSON.parse(await this.cluster.read(`exec rabbitmq-0 -n rabbitmq -- rabbitmqctl ${args} --formatter json`));
  }

  async pods() {
    return (await this.cluster.get('pods --namespace rabbitmq')).items;
  }

  /** Each queue as `name type members`. */
  async queues(vhost = '/') {
    const queues = await this.ctl(`list_queues --vhost ${vhost} name type members`);
    return queues.map(({ name, type, members }) => `${name} ${type} ${members?.length || 1}`).sort();
  }

  /** The name of the node that the queue's leader runs on. */
  async leadersNode(queue: string) {
    const { leader } = (await this.ctl('list_queues name leader')).find(({ name }) => name === queue);
    return (await this.pods()).find(({ metadata }) => leader.startsWith(`rabbit@${metadata.name}.`)).spec.nodeName;
  }

  async expectOneCluster(replicas = 3) {
    // In 4.1, `cluster_status` runs the names together.
    const count = 'rabbitmqctl eval {length(rabbit_nodes:list_members()),length(rabbit_nodes:list_running())}.';
    await lab.waitUntil(`${replicas} brokers are ready, as one cluster`, 300, async () => {
      const { status } = await this.cluster.get('statefulset rabbitmq --namespace rabbitmq');
      if (status.readyReplicas !== replicas) return false;
      return (
        (await this.cluster.kubectl(`exec rabbitmq-0 -n rabbitmq -- ${count}`).catch(() => '')) ===
        `{${replicas},${replicas}}`
      );
    });
  }

  private async clientEnvironment(login = {}) {
    const { amqpUrl, rabbitmqCaCertificate } = await this.stack.outputs();
    const url = new URL(amqpUrl);
    const env = { AMQP_SERVER_NAME: url.hostname, AMQP_CA: rabbitmqCaCertificate };
    return { ...env, AMQP_URL: Object.assign(url, login, { host: `${this.cluster.vip}:30672` }).href };
  }

  /** Runs a task of amqp-tasks.ts, as the admin unless `login` has another `username` and `password`. */
  async task(name: string, queue: string, login = {}) {
    const command: any = ['node', '--require', 'tsx/cjs', require.resolve('./amqp-tasks'), name, queue];
    return JSON.parse((await lab.exec(command, { env: await this.clientEnvironment(login), timeout: 600_000 })).stdout);
  }

  /** Runs `disrupt` under a client that publishes with confirms through the VIP, and checks that none is lost. */
  async loaded(queue: string, disrupt: (confirms: (thousands: number) => Promise<void>) => Promise<unknown>) {
    const command: any = ['node', '--require', 'tsx/cjs', require.resolve('./amqp-client'), queue];
    const client = lab.exec(command, { env: await this.clientEnvironment() });
    // Taken up now, as execa collects no output that came before.
    const ended = client.then();
    ended.catch(() => undefined);
    let dots = 0;
    client.stderr.on('data', (text) => (dots += text.length));
    const confirms = (thousands: number) => {
      const goal = dots + thousands;
      return lab.waitUntil(`${thousands},000 more confirms`, 180, () => dots >= goal || client.exitCode !== null);
    };
    await confirms(1)
      .then(() => disrupt(confirms))
      .finally(() => client.stdin.end());
    const report = JSON.parse((await ended).stdout);
    note(`${report.confirmed} messages confirmed, ${report.lost.length} lost; longest pause ${report.pause} s`);
    expect(report.lost).toEqual([]);
    return report;
  }
}
