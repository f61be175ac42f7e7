%% `rabbitmqctl eval` runs this inside a broker. It reads the request that live-definitions.ts has written, and prints
%% the answer as JSON in base64. It is safe to run twice.
File = "/tmp/definitions-request.json",
{ok, Text} = file:read_file(File),
ok = file:delete(File),
Request = rabbit_json:decode(Text),
Actor = <<"proxmox-eksd">>,
%% RabbitMQ fails most questions about a vhost that doesn't exist, and nothing in one needs work before the import.
HasVhost = fun(#{<<"vhost">> := V}) -> rabbit_vhost:exists(V); (_) -> true end,
Entries = fun(Action, Section) -> lists:filter(HasVhost, maps:get(Section, maps:get(Action, Request), [])) end,
Resource = fun(Kind, #{<<"vhost">> := V, <<"name">> := N}) -> rabbit_misc:r(V, Kind, N) end,
Resources = fun(Kind, List) -> [Resource(Kind, Entry) || Entry <- List] end,
SetOf = fun(List) -> sets:from_list(List, [{version, 2}]) end,
Must = fun({error, Why}) -> throw(Why); ({error_string, Why}) -> throw(Why); (_) -> ok end,

%% Whether a queue or an exchange exists with other settings than its entry has.
Arguments = fun(Table) -> maps:remove(<<"x-queue-type">>, rabbit_misc:amqp_table(Table)) end,
Wanted = fun(Entry, Keys) ->
  [Arguments(rabbit_misc:to_amqp_table(maps:get(<<"arguments">>, Entry))) | [maps:get(Key, Entry) || Key <- Keys]]
end,
QueueDiffers = fun(#{<<"arguments">> := #{<<"x-queue-type">> := Type}} = Entry) ->
  case rabbit_amqqueue:lookup(Resource(queue, Entry)) of
    {ok, Q} ->
      Live = [Arguments(amqqueue:get_arguments(Q)), amqqueue:is_durable(Q), amqqueue:is_auto_delete(Q)],
      amqqueue:get_type(Q) =/= rabbit_queue_type:discover(Type)
        orelse Live /= Wanted(Entry, [<<"durable">>, <<"auto_delete">>]);
    {error, not_found} -> false
  end
end,
ExchangeDiffers = fun(Entry) ->
  case rabbit_exchange:lookup(Resource(exchange, Entry)) of
    {ok, X} ->
      [{_, Table}, {_, Type} | Flags] = rabbit_exchange:info(X, [arguments, type, durable, auto_delete, internal]),
      [Arguments(Table), atom_to_binary(Type) | [Flag || {_, Flag} <- Flags]]
        /= Wanted(Entry, [<<"type">>, <<"durable">>, <<"auto_delete">>, <<"internal">>]);
    {error, not_found} -> false
  end
end,

%% Asks the queue itself, because its statistics are seconds old. The second element changes with every message
%% that a connected publisher sends to a quorum queue.
Sample = fun(Name) ->
  try
    case rabbit_amqqueue:lookup(Name) of
      {error, not_found} -> {0, none};
      {ok, Q} ->
        case amqqueue:get_type(Q) of
          rabbit_quorum_queue ->
            {ok, _, Leader} = ra:members(amqqueue:get_pid(Q)),
            {ok, #{machine := State, last_applied := Index}, _} = ra:member_overview(Leader),
            #{num_messages := Count, num_enqueuers := Publishers} = State,
            {Count, if Publishers > 0 -> Index; true -> none end};
          rabbit_stream_queue ->
            #{last_chunk_id := Last} = osiris:get_stats(amqqueue:get_pid(Q)),
            {if Last < 0 -> 0; true -> some end, none};
          _ ->
            [{messages, Count}] = rabbit_amqqueue:info(Q, [messages]),
            true = is_integer(Count),
            {Count, none}
        end
    end
  catch _:_ -> {unknown, none}
  end
end,

Run = fun() ->
  RemovedQueues = Resources(queue, Entries(<<"remove">>, <<"queues">>)),
  RemovedExchanges = Resources(exchange, Entries(<<"remove">>, <<"exchanges">>)),
  RemovedVhosts = [V || #{<<"name">> := V} <- Entries(<<"remove">>, <<"vhosts">>), rabbit_vhost:exists(V)],
  ChangedQueues = Resources(queue, lists:filter(QueueDiffers, Entries(<<"change">>, <<"queues">>))),
  ChangedExchanges = Resources(exchange, lists:filter(ExchangeDiffers, Entries(<<"change">>, <<"exchanges">>))),

  %% A queue that consumers keep empty still loses the messages in flight, so it must also be idle for a second.
  InVhosts = lists:flatmap(fun rabbit_amqqueue:list_names/1, RemovedVhosts),
  Doomed = lists:usort(ChangedQueues ++ RemovedQueues ++ InVhosts),
  Earlier = maps:from_list([{Name, Sample(Name)} || Name <- Doomed]),
  Doomed == [] orelse timer:sleep(1000),
  Ours = SetOf(RemovedQueues ++ RemovedExchanges ++ ChangedQueues),
  Consented = SetOf([{V, N} || [V, N] <- maps:get(<<"consented">>, Request)]),
  Finding = fun({resource, V, Kind, N}, Holds) -> [#{vhost => V, kind => Kind, name => N, holds => Holds}] end,
  Inspect = fun(Name) ->
    case {Sample(Name), sets:is_element(Name, Ours)} of
      {{0, _}, false} -> Finding(Name, 0);
      {{0, _} = Now, true} when Now == map_get(Name, Earlier) -> [];
      {{0, none}, true} when element(1, map_get(Name, Earlier)) == 0 -> [];
      {{0, _}, true} -> Finding(Name, traffic);
      {{Holds, _}, _} -> Finding(Name, Holds)
    end
  end,
  IsBuiltIn = fun({resource, _, _, <<"amq.", _/binary>>}) -> true; ({resource, _, _, N}) -> N == <<>> end,
  InspectVhost = fun(V) ->
    Exchanges = [X || [{name, X}] <- rabbit_exchange:info_all(V, [name]), not IsBuiltIn(X)],
    Theirs = [X || X <- Exchanges, not sets:is_element(X, Ours)],
    lists:flatmap(Inspect, rabbit_amqqueue:list_names(V)) ++ lists:append([Finding(X, 0) || X <- Theirs])
  end,
  %% A queue in a vhost that goes is deleted with it, and the vhost's consent covers it.
  Going = SetOf(RemovedVhosts),
  Alone = fun(Names) -> [Name || {resource, V, _, _} = Name <- Names, not sets:is_element(V, Going)] end,
  Refuse = fun([]) -> ok; (Findings) -> throw({findings, Findings}) end,
  QueueFindings = fun({resource, V, _, N} = Name) ->
    [F || not sets:is_element({V, N}, Consented), F <- Inspect(Name)]
  end,
  VhostFindings = fun(V) -> [F || not sets:is_element({V, null}, Consented), F <- InspectVhost(V)] end,
  Refuse(lists:flatmap(QueueFindings, Alone(ChangedQueues ++ RemovedQueues))
    ++ lists:flatmap(VhostFindings, RemovedVhosts)),
  maps:get(<<"isPreview">>, Request) andalso throw({findings, []}),

  [throw(<<"the vhost ", V/binary, " is protected from deletion; set protected_from_deletion to false first">>)
    || V <- RemovedVhosts, vhost:is_protected_from_deletion(rabbit_vhost:lookup(V))],

  %% Until every broker has joined, RabbitMQ skips the queues and bindings without a word.
  maps:get(<<"needsEveryBroker">>, Request) andalso not rabbit_nodes:reached_target_cluster_size()
    andalso throw("queues are unavailable until every broker has joined the cluster"),

  %% Checks once more, as a quorum queue has no "if empty". Returns what it finds, and then keeps the queue.
  DeleteQueue = fun(Name) ->
    case {QueueFindings(Name), rabbit_amqqueue:lookup(Name)} of
      {[], {ok, Q}} -> {ok, _} = rabbit_amqqueue:delete(Q, false, false, Actor), [];
      {Findings, _} -> Findings
    end
  end,
  DeleteExchange = fun(Name) -> Must(rabbit_exchange:ensure_deleted(Name, false, Actor)) end,
  ClearParameter = fun(#{<<"vhost">> := V, <<"component">> := C, <<"name">> := N}) ->
    rabbit_runtime_parameters:lookup(V, C, N) == not_found orelse Must(rabbit_runtime_parameters:clear(V, C, N, Actor))
  end,
  Import = fun(Definitions) -> Must(rabbit_definitions:import_parsed(Definitions)) end,

  %% An import checks its queues against the limits that were there before it, and counts those that are about to go.
  Limits = fun(Action) -> [P || #{<<"component">> := <<"vhost-limits">>} = P <- Entries(Action, <<"parameters">>)] end,
  lists:foreach(ClearParameter, Limits(<<"remove">>)),
  NewLimits = Limits(<<"import">>),
  NewLimits == [] orelse Import(#{<<"parameters">> => NewLimits}),
  IsLimited = fun({resource, V, _, _}) -> rabbit_vhost_limit:queue_limit(V) =/= undefined end,
  {RemovedFirst, RemovedLast} = lists:partition(IsLimited, Alone(RemovedQueues)),

  %% An import leaves these as they are if the entry no longer has them.
  [Must(rabbit_auth_backend_internal:clear_user_limits(U, <<"all">>, Actor))
    || #{<<"name">> := U} <- Entries(<<"change">>, <<"users">>), rabbit_auth_backend_internal:exists(U)],
  [Must(rabbit_vhost:update_metadata(V, #{protected_from_deletion => false}, Actor))
    || #{<<"name">> := V} <- Entries(<<"change">>, <<"vhosts">>), rabbit_vhost:exists(V)],

  %% What is created again gets all its bindings back, including those that clients made.
  Bindings = lists:flatmap(fun rabbit_binding:list_for_destination/1, ChangedQueues ++ ChangedExchanges)
    ++ lists:flatmap(fun rabbit_binding:list_for_source/1, ChangedExchanges),
  Kept = lists:flatmap(DeleteQueue, RemovedFirst ++ ChangedQueues),
  lists:foreach(DeleteExchange, ChangedExchanges),
  try
    Import(maps:get(<<"import">>, Request))
  after
    [rabbit_binding:add(B, Actor) || {binding, {resource, _, _, Source}, _, _, _} = B <- Bindings, Source =/= <<>>]
  end,
  Refuse(Kept),

  %% The new routes exist before the old ones go, so that no message is left without one.
  Remove = fun(Section, Fun) -> lists:foreach(Fun, Entries(<<"remove">>, Section)) end,
  Remove(<<"users">>, fun(#{<<"name">> := U}) -> Must(rabbit_auth_backend_internal:delete_user(U, Actor)) end),
  IsUser = fun rabbit_auth_backend_internal:exists/1,
  Remove(<<"permissions">>, fun(#{<<"user">> := U, <<"vhost">> := V}) ->
    IsUser(U) andalso Must(rabbit_auth_backend_internal:clear_permissions(U, V, Actor)),
    %% An open connection keeps the rights that it has already used.
    InVhost = SetOf(rabbit_connection_tracking:list(V)),
    Open = [C || C <- rabbit_connection_tracking:list_of_user(U), sets:is_element(C, InVhost)],
    rabbit_connection_tracking:close_connections(Open, "the user's permission was removed", 0)
  end),
  Remove(<<"topic_permissions">>, fun(#{<<"user">> := U, <<"vhost">> := V, <<"exchange">> := X}) ->
    IsUser(U) andalso Must(rabbit_auth_backend_internal:clear_topic_permissions(U, V, X, Actor))
  end),
  %% A shovel would declare its queues again. Operator policies wait until their queues are gone.
  Remove(<<"parameters">>, fun(#{<<"component">> := <<"operator_policy">>}) -> ok; (P) -> ClearParameter(P) end),
  Remove(<<"global_parameters">>, fun(#{<<"name">> := N}) -> rabbit_runtime_parameters:clear_global(N, Actor) end),
  Refuse(lists:flatmap(DeleteQueue, RemovedLast)),
  [begin Refuse(VhostFindings(V)), Must(rabbit_vhost:delete(V, Actor)) end || V <- RemovedVhosts],
  Remove(<<"bindings">>, fun(#{<<"vhost">> := V, <<"source">> := From, <<"destination">> := To} = B) ->
    Destination = rabbit_misc:r(V, binary_to_atom(maps:get(<<"destination_type">>, B)), To),
    Table = rabbit_misc:to_amqp_table(maps:get(<<"arguments">>, B)),
    Binding = {binding, rabbit_misc:r(V, exchange, From), maps:get(<<"routing_key">>, B), Destination, Table},
    case rabbit_binding:remove(Binding, Actor) of
      {error, {resources_missing, _}} -> ok;
      Result -> Must(Result)
    end
  end),
  lists:foreach(DeleteExchange, RemovedExchanges),
  Remove(<<"policies">>, fun(#{<<"vhost">> := V, <<"name">> := N}) ->
    rabbit_policy:lookup(V, N) == not_found orelse Must(rabbit_policy:delete(V, N, Actor))
  end),
  Remove(<<"parameters">>, ClearParameter),

  Unlike = Resources(queue, lists:filter(QueueDiffers, Entries(<<"add">>, <<"queues">>)))
    ++ Resources(exchange, lists:filter(ExchangeDiffers, Entries(<<"add">>, <<"exchanges">>))),
  #{unlike => [#{vhost => V, kind => Kind, name => N} || {resource, V, Kind, N} <- Unlike]}
end,

Answer = try Run() catch
  throw:{findings, Found} -> #{findings => Found};
  error:undef:Stack ->
    [{Module, Function, _, _} | _] = Stack,
    #{error => iolist_to_binary(io_lib:format("this version lacks ~s:~s", [Module, Function]))};
  _:Reason ->
    Format = case is_binary(Reason) orelse io_lib:printable_unicode_list(Reason) of true -> "~ts"; false -> "~0tp" end,
    #{error => unicode:characters_to_binary(io_lib:format(Format, [Reason], [{chars_limit, 1000}]))}
end,
io:put_chars(base64:encode(rabbit_json:encode(Answer))),
io:nl().
