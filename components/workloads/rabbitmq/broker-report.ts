export interface Queue {
  readonly vhost: string;
  readonly name: string;
  readonly type: string;
}

export interface BrokerReport {
  readonly members: number;
  readonly running: number;
  readonly queues: readonly (Queue & { readonly members: number })[];
}

/**
 * This Erlang expression reports on all virtual hosts at once, where `list_queues` needs a call for each. Base64
 * protects the queue names from changes of encoding.
 */
export const REPORT_EXPRESSION = `
  Describe = fun(Q) ->
    {resource, V, queue, N} = amqqueue:get_name(Q),
    Type = amqqueue:get_type(Q),
    Members = case Type =/= rabbit_classic_queue andalso rabbit_amqqueue:info(Q, [members]) of
      [{members, Nodes}] when is_list(Nodes) -> length(Nodes);
      _ -> 1
    end,
    #{vhost => V, name => N, type => Type, members => Members}
  end,
  io:put_chars(base64:encode(rabbit_json:encode(#{
    members => length(rabbit_nodes:list_members()),
    running => length(rabbit_nodes:list_running()),
    queues => lists:map(Describe, rabbit_amqqueue:list())
  }))),
  io:nl().`;

export function parseBrokerReport(output: string): BrokerReport {
  const report = JSON.parse(Buffer.from(output.split('\n')[0] ?? '', 'base64').toString()) as BrokerReport;
  const queues = report.queues.map((queue) => ({ ...queue, type: queue.type.replace(/^rabbit_(\w+)_queue$/, '$1') }));
  return { ...report, queues };
}

const labelOf = ({ vhost, name }: Queue): string => `queue ${JSON.stringify(name)} of vhost ${JSON.stringify(vhost)}`;
const byLabel = ({ queues }: BrokerReport): Map<string, BrokerReport['queues'][number]> =>
  new Map(queues.map((queue) => [labelOf(queue), queue]));

/** Returns why the brokers aren't one cluster with every defined queue fully replicated, or undefined if they are. */
export function brokerReportProblem(
  report: BrokerReport,
  replicas: number,
  defined: readonly Queue[],
): string | undefined {
  const { members, running } = report;
  if (members !== replicas || running !== replicas) {
    return `the first broker counts ${members} members, ${running} of them running, where there should be ${replicas}`;
  }
  const live = byLabel(report);
  const problems = defined.map(labelOf).flatMap((label) => {
    const queue = live.get(label);
    if (!queue) return `${label} is missing`;
    return queue.type !== 'classic' && queue.members < replicas
      ? `${label} has ${queue.members} of ${replicas} members`
      : [];
  });
  return problems.slice(0, 10).join('; ') || undefined;
}

/** An import doesn't change an existing queue, so a queue whose definition has a new type keeps its old one. */
export function queueTypeWarnings(report: BrokerReport, defined: readonly Queue[]): string[] {
  const live = byLabel(report);
  return defined.flatMap((queue) => {
    const type = live.get(labelOf(queue))?.type;
    return type === queue.type
      ? []
      : `The ${labelOf(queue)} stays a ${type} queue, because RabbitMQ can't change a queue's type. To get a ${queue.type} queue, empty and delete it.`;
  });
}
