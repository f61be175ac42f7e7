import * as rpc from '@pulumi/pulumi/proto/provider_pb';
import { Empty } from 'google-protobuf/google/protobuf/empty_pb';
import { type JavaScriptValue, Struct } from 'google-protobuf/google/protobuf/struct_pb';
import { changedInputs, planUpdate, previewOutputs, problemsIn, withDefaults } from './plan';
import type { Context, Plugin, Resource } from './resource';
import { plain, type Values } from './values';

const { DIFF_NONE, DIFF_SOME } = rpc.DiffResponse.DiffChanges;

export const toStruct = (values: Values): Struct =>
  Struct.fromJavaScript(JSON.parse(JSON.stringify(values)) as Record<string, JavaScriptValue>);
const fromStruct = (struct?: Struct): Values => plain(struct?.toJavaScript() ?? {});

function kindOfChange(before: unknown, after: unknown, replaces: boolean): rpc.PropertyDiff.Kind {
  const verb = before === undefined ? 'ADD' : after === undefined ? 'DELETE' : 'UPDATE';
  return rpc.PropertyDiff.Kind[replaces ? (`${verb}_REPLACE` as const) : verb];
}

/** Answers the engine's calls with a plugin's resources. */
export class Provider {
  private resources: Record<string, Resource> = {};
  private readonly interruption = new AbortController();

  constructor(
    private readonly plugin: Plugin,
    private readonly log: (urn: string, message: string) => void,
  ) {}

  configure(request: rpc.ConfigureRequest): rpc.ConfigureResponse {
    this.resources = this.plugin(fromStruct(request.getArgs()));
    // The provider doesn't accept secrets, so the engine marks an output as secret only if the input of the same name
    // is. The real plugins behave the same way.
    return new rpc.ConfigureResponse().setSupportspreview(true).setAcceptsecrets(false);
  }

  check(request: rpc.CheckRequest): rpc.CheckResponse {
    const failures = problemsIn(this.resourceOf(request), fromStruct(request.getNews())).map(({ property, reason }) =>
      new rpc.CheckFailure().setProperty(property).setReason(reason),
    );
    return new rpc.CheckResponse().setInputs(request.getNews()).setFailuresList(failures);
  }

  diff(request: rpc.DiffRequest): rpc.DiffResponse {
    const { resource, state, planned } = this.plan(request);
    const changed = changedInputs(resource, planned, state);
    const replaces = changed.filter((input) => resource.replacesOn(input));
    if (resource.isDue?.(planned, state)) replaces.push('id');
    const response = new rpc.DiffResponse().setHasdetaileddiff(true);
    for (const input of changed) {
      const kind = kindOfChange(state[input], planned[input], replaces.includes(input));
      response.getDetaileddiffMap().set(input, new rpc.PropertyDiff().setKind(kind));
    }
    return response
      .setChanges(changed.length + replaces.length > 0 ? DIFF_SOME : DIFF_NONE)
      .setDiffsList(changed)
      .setReplacesList(replaces)
      .setDeletebeforereplace(replaces.length > 0 && resource.deletesFirst === true);
  }

  async create(request: rpc.CreateRequest): Promise<rpc.CreateResponse> {
    const resource = this.resourceOf(request);
    const planned = withDefaults(resource, fromStruct(request.getProperties()));
    const { id, state } = request.getPreview()
      ? { id: '', state: previewOutputs(resource, planned) }
      : await resource.create(planned, this.contextOf(request));
    return new rpc.CreateResponse().setId(id).setProperties(toStruct(state));
  }

  async read(request: rpc.ReadRequest): Promise<rpc.ReadResponse> {
    const resource = this.resourceOf(request);
    const saved = fromStruct(request.getProperties());
    const state = resource.read ? await resource.read(saved) : saved;
    if (!state) return new rpc.ReadResponse();
    const inputs = fromStruct(request.getInputs());
    const response = new rpc.ReadResponse().setId(request.getId()).setProperties(toStruct(state));
    return response.setInputs(toStruct(resource.refreshInputs?.(inputs, state) ?? inputs));
  }

  async update(request: rpc.UpdateRequest): Promise<rpc.UpdateResponse> {
    const { resource, state, planned } = this.plan(request);
    const outputs =
      resource.update && !request.getPreview()
        ? await resource.update(planned, state, this.contextOf(request))
        : previewOutputs(resource, planned, state);
    return new rpc.UpdateResponse().setProperties(toStruct(outputs));
  }

  async delete(request: rpc.DeleteRequest): Promise<Empty> {
    await this.resourceOf(request).delete?.(fromStruct(request.getProperties()), this.contextOf(request));
    return new Empty();
  }

  cancel(): Empty {
    this.interruption.abort();
    return new Empty();
  }

  private plan(request: rpc.DiffRequest | rpc.UpdateRequest): { resource: Resource; state: Values; planned: Values } {
    const resource = this.resourceOf(request);
    const state = fromStruct(request.getOlds());
    resource.checkState?.(state);
    const planned = planUpdate(resource, fromStruct(request.getNews()), state, request.getIgnorechangesList());
    return { resource, state, planned };
  }

  private resourceOf(request: { getType(): string }): Resource {
    const resource = this.resources[request.getType()];
    if (!resource) throw new Error(`the lab's stand-in plugin doesn't model ${request.getType()}`);
    return resource;
  }

  private contextOf(request: { getName(): string; getUrn(): string }): Context {
    const status = (message: string): void => this.log(request.getUrn(), message);
    return { name: request.getName(), signal: this.interruption.signal, status };
  }
}
