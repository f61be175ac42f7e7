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

/** One call for all virtual hosts, where `list_queues` takes one for each. Base64 keeps names intact on the way. */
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

/** What keeps the brokers from being one cluster with a copy of each defined queue on each; undefined if nothing does. */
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
  const faults = defined.map(labelOf).flatMap((label) => {
    const queue = live.get(label);
    if (!queue) return `${label} is missing`;
    return queue.type !== 'classic' && queue.members < replicas
      ? `${label} has ${queue.members} of ${replicas} members`
      : [];
  });
  return faults.slice(0, 10).join('; ') || undefined;
}

/** An import leaves a queue that exists as it is. */
export function queueTypeWarnings(report: BrokerReport, defined: readonly Queue[]): string[] {
  const live = byLabel(report);
  return defined.flatMap((queue) => {
    const type = live.get(labelOf(queue))?.type;
    return type === queue.type
      ? []
      : `The ${labelOf(queue)} stays a ${type} queue. For a ${queue.type} one, empty and delete it.`;
  });
}
