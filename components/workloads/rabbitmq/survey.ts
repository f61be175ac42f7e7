export interface Queue {
  readonly vhost: string;
  readonly name: string;
  readonly type: string;
}

export interface Survey {
  readonly members: number;
  readonly running: number;
  readonly queues: readonly (Queue & { readonly members: number })[];
}

/** One call for all virtual hosts, where `list_queues` takes one for each. Base64 keeps names intact on the way. */
export const SURVEY = `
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

export function parseSurvey(output: string): Survey {
  const survey = JSON.parse(Buffer.from(output.split('\n')[0] ?? '', 'base64').toString()) as Survey;
  const queues = survey.queues.map((queue) => ({ ...queue, type: queue.type.replace(/^rabbit_(\w+)_queue$/, '$1') }));
  return { ...survey, queues };
}

const labelOf = ({ vhost, name }: Queue): string => `queue ${JSON.stringify(name)} of vhost ${JSON.stringify(vhost)}`;
const byLabel = ({ queues }: Survey): Map<string, Survey['queues'][number]> =>
  new Map(queues.map((queue) => [labelOf(queue), queue]));

/** What keeps the brokers from being one cluster with a copy of each defined queue on each; undefined if nothing does. */
export function surveyFault(survey: Survey, replicas: number, defined: readonly Queue[]): string | undefined {
  const { members, running } = survey;
  if (members !== replicas || running !== replicas) {
    return `the first broker counts ${members} members, ${running} of them running, where there should be ${replicas}`;
  }
  const live = byLabel(survey);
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
export function retyped(survey: Survey, defined: readonly Queue[]): string[] {
  const live = byLabel(survey);
  return defined.flatMap((queue) => {
    const type = live.get(labelOf(queue))?.type;
    return type === queue.type
      ? []
      : `The ${labelOf(queue)} stays a ${type} queue. For a ${queue.type} one, empty and delete it.`;
  });
}
