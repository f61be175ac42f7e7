#!/usr/bin/env bash
# The broker's container calls this with one verb: start, started or stop.
set -euo pipefail
: "${POD:?}" "${PEER_DOMAIN:?}" "${REPLICAS:?}" "${AMQP_PORT:?}" "${STOP_SECONDS:?}" "${RABBITMQ_NODENAME:?}"

DATA=$HOME/mnesia
# On the volume from a start without data until this broker holds a copy of every queue.
NEWCOMER=$DATA/newcomer
# Open while this broker has no data and no cluster to join.
WAITING_PORT=4370
OPEN_FILES=65536
SECRET_CONFIG=/etc/proxmox-eksd/secret/secret.conf

say() { printf 'proxmox-eksd: %s\n' "$*" >&2; }
host_of() { printf '%s-%s.%s' "${POD%-*}" "$1" "$PEER_DOMAIN"; }
# shellcheck disable=SC2016 # The inner shell expands them.
listens() { timeout 2 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null; }

# until_done WHAT COMMAND...
until_done() {
  local deadline=$((SECONDS + 600))
  say "waiting for $1"
  until "${@:2}"; do
    ((SECONDS < deadline)) || { say "error: waited 600 s for $1" && exit 1; }
    sleep 1
  done
}

# Any broker that serves is a member. The first founds a cluster only if every other one has no data either: left to
# itself it would found a second one whenever it lost its volume.
find_seed() {
  local ordinal waiting=0
  for ((ordinal = 0; ordinal < REPLICAS; ordinal++)); do
    SEED=rabbit@$(host_of "$ordinal")
    if listens "${SEED#*@}" "$AMQP_PORT"; then return; fi
    if listens "${SEED#*@}" "$WAITING_PORT"; then ((++waiting)); fi
  done
  SEED=$RABBITMQ_NODENAME
  [[ $POD == *-0 ]] && ((waiting == REPLICAS))
}

# A Raft member that has forgotten its log and its votes must leave, and come back as a new one.
leave_old_seat() {
  find_seed || return
  [[ $SEED != "$RABBITMQ_NODENAME" ]] || return 0
  local is_member
  is_member=$(rabbitmqctl --node "$SEED" eval "lists:member('$RABBITMQ_NODENAME', rabbit_nodes:list_members()).") || return
  [[ $is_member == false ]] || rabbitmqctl --node "$SEED" forget_cluster_node "$RABBITMQ_NODENAME"
}

choose_cluster() {
  epmd -port "$WAITING_PORT" &
  local signal=$! step=leave_old_seat
  [[ ! -d $DATA/$RABBITMQ_NODENAME ]] || step=find_seed
  until_done "a running broker to join, or for all brokers to be new" "$step"
  kill "$signal"
  echo "cluster_formation.k8s.seed_node = $SEED" >"$RABBITMQ_CONFIG_FILES/seed.conf"
}

# Under containerd 2's own unit, the soft limit is 1,024. Each connection takes a descriptor.
raise_open_files() {
  (($(ulimit -Sn) >= OPEN_FILES)) || ulimit -Sn "$OPEN_FILES" 2>/dev/null || ulimit -Sn hard
}

# The node's disk may grow while the broker runs. The script is absent if `config` sets a limit of its own.
follow_disk_size() {
  local script=${RABBITMQ_CONFIG_FILE%/*}/disk-limit.sh
  [[ -e $script ]] || return 0
  bash "$script"
  while sleep 60; do bash "$script" running || true; done &
}

start() {
  trap 'exit 0' TERM
  raise_open_files
  # Erlang refuses a cookie that the group can read, which a mounted one is.
  install -m 600 /etc/proxmox-eksd/secret/cookie "$HOME/.erlang.cookie"
  mkdir -p "$RABBITMQ_CONFIG_FILES"
  [[ ! -e $SECRET_CONFIG ]] || install -m 600 "$SECRET_CONFIG" "$RABBITMQ_CONFIG_FILES/"
  epmd -daemon
  until_done "this pod's name to resolve" listens "${RABBITMQ_NODENAME#*@}" 4369
  [[ -d $DATA/$RABBITMQ_NODENAME ]] || until_done "the volume to be writable" touch "$NEWCOMER"
  [[ ! -e $NEWCOMER ]] || choose_cluster
  follow_disk_size
  exec docker-entrypoint.sh rabbitmq-server
}

# Fails, naming the queues, unless each replicated one has a member here.
JOIN_QUEUES='
  Lacks = fun(Q) ->
    amqqueue:get_type(Q) =/= rabbit_classic_queue andalso
      case rabbit_amqqueue:info(Q, [members]) of
        [{members, Nodes}] when is_list(Nodes) -> not lists:member(node(), Nodes);
        _ -> false
      end
  end,
  Streams = [Q || Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) == rabbit_stream_queue, Lacks(Q)],
  [rabbit_stream_queue:add_replica(V, N, node()) || Q <- Streams, {resource, V, queue, N} <- [amqqueue:get_name(Q)]],
  [] = [amqqueue:get_name(Q) || Q <- rabbit_amqqueue:list(), Lacks(Q)].'

# A newcomer is not ready until it has caught up, so the disruption budget keeps the other brokers in place till then.
started() {
  listens 127.0.0.1 "$AMQP_PORT"
  [[ -e $NEWCOMER ]] || return 0
  if ! grep -qF "= $RABBITMQ_NODENAME" "$RABBITMQ_CONFIG_FILES/seed.conf"; then
    rabbitmq-queues grow "$RABBITMQ_NODENAME" all --errors-only --quiet
    rabbitmqctl eval "$JOIN_QUEUES"
    rabbitmq-queues check_if_new_quorum_queue_replicas_have_finished_initial_sync --quiet
  fi
  rm "$NEWCOMER"
}

stop() {
  if ((REPLICAS == 1)) || [[ -e $HOME/disbanding ]] || ! listens 127.0.0.1 "$AMQP_PORT"; then return; fi
  timeout "$((STOP_SECONDS + 5))" rabbitmq-upgrade await_online_quorum_plus_one --timeout "$STOP_SECONDS" || true
  timeout 25 rabbitmq-upgrade drain --timeout 20
}

case $1 in
  start) start ;;
  started) started ;;
  stop) stop ;;
esac
