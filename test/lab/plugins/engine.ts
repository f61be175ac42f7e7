import * as rpc from '@pulumi/pulumi/proto/provider_pb';
import { Provider, toStruct } from '../../../lab/plugins/provider';
import type { Plugin } from '../../../lab/plugins/resource';

type State = Record<string, any>;

/** Calls a stand-in about one resource type, as the Pulumi engine would. */
export function engineFor(plugin: Plugin, type: string, config: State = {}) {
  const logged: string[] = [];
  const provider = new Provider(plugin, (_urn, line) => logged.push(line));
  provider.configure(new rpc.ConfigureRequest().setArgs(toStruct(config)));
  const stateIn = (response: rpc.CreateResponse | rpc.UpdateResponse | rpc.ReadResponse) =>
    response.getProperties()?.toJavaScript() as State;

  return {
    logged,
    check: (inputs: State) =>
      provider.check(new rpc.CheckRequest().setType(type).setNews(toStruct(inputs))).toObject().failuresList,

    diff(state: State, inputs: State, ignored: string[] = []) {
      const request = new rpc.DiffRequest().setType(type).setOlds(toStruct(state)).setNews(toStruct(inputs));
      const response = provider.diff(request.setIgnorechangesList(ignored));
      return { changes: response.getDiffsList(), replaces: response.getReplacesList().length > 0 };
    },

    async create(inputs: State, { preview = false } = {}) {
      const request = new rpc.CreateRequest().setType(type).setProperties(toStruct(inputs));
      return stateIn(await provider.create(request.setPreview(preview)));
    },

    async update(state: State, inputs: State, { preview = false, ignored = [] as string[] } = {}) {
      const request = new rpc.UpdateRequest().setType(type).setOlds(toStruct(state)).setNews(toStruct(inputs));
      return stateIn(await provider.update(request.setPreview(preview).setIgnorechangesList(ignored)));
    },

    read: async (state: State) =>
      stateIn(await provider.read(new rpc.ReadRequest().setType(type).setProperties(toStruct(state)))),

    delete: (state: State) => provider.delete(new rpc.DeleteRequest().setType(type).setProperties(toStruct(state))),
  };
}
