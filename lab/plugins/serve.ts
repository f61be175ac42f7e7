import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { EngineClient } from '@pulumi/pulumi/proto/engine_grpc_pb';
import { LogRequest, LogSeverity } from '@pulumi/pulumi/proto/engine_pb';
import { PluginInfo } from '@pulumi/pulumi/proto/plugin_pb';
import { ResourceProviderService } from '@pulumi/pulumi/proto/provider_grpc_pb';
import { ErrorResourceInitFailed } from '@pulumi/pulumi/proto/provider_pb';
import { Status } from '@pulumi/pulumi/proto/status_pb';
import { Any } from 'google-protobuf/google/protobuf/any_pb';
import { messageOf } from '../../lib/retry';
import { Provider, toStruct } from './provider';
import { PartialFailure, type Plugin } from './resource';

const MAX_MESSAGE_BYTES = 400 * 2 ** 20;
const LOG_TIMEOUT_MS = 10_000;

/**
 * Serves Pulumi's provider protocol on loopback, and returns the port. The engine has fallbacks for the methods that
 * are not implemented.
 */
export function servePlugin(plugin: Plugin, version: string, engineAddress: string): Promise<number> {
  const engine = new EngineClient(engineAddress, grpc.credentials.createInsecure());
  const provider = new Provider(plugin, (urn, message) => {
    const line = new LogRequest().setUrn(urn).setMessage(message).setSeverity(LogSeverity.INFO).setEphemeral(true);
    engine.log(line, new grpc.Metadata(), { deadline: Date.now() + LOG_TIMEOUT_MS }, () => undefined);
  });

  const server = new grpc.Server({ 'grpc.max_receive_message_length': MAX_MESSAGE_BYTES });
  server.addService(ResourceProviderService, {
    getPluginInfo: unary(() => new PluginInfo().setVersion(version)),
    configure: unary(provider.configure.bind(provider)),
    check: unary(provider.check.bind(provider)),
    diff: unary(provider.diff.bind(provider)),
    create: unary(provider.create.bind(provider)),
    read: unary(provider.read.bind(provider)),
    update: unary(provider.update.bind(provider)),
    delete: unary(provider.delete.bind(provider)),
    cancel: unary(provider.cancel.bind(provider)),
  });
  return promisify(server.bindAsync.bind(server))('127.0.0.1:0', grpc.ServerCredentials.createInsecure());
}

function unary<Request>(handle: (request: Request) => unknown): grpc.handleUnaryCall<Request, unknown> {
  return ({ request }, reply) => {
    Promise.resolve(request)
      .then(handle)
      .then(
        (response) => reply(null, response),
        (error) => reply({ code: grpc.status.UNKNOWN, details: messageOf(error), metadata: detailsOf(error) }),
      );
  };
}

/** The state that goes with a partial failure travels in gRPC's error details. */
function detailsOf(error: unknown): grpc.Metadata {
  const metadata = new grpc.Metadata();
  if (!(error instanceof PartialFailure)) return metadata;
  const { id, state, message } = error;
  const failure = new ErrorResourceInitFailed().setId(id).setProperties(toStruct(state)).setReasonsList([message]);
  const detail = new Any();
  detail.pack(failure.serializeBinary(), 'pulumirpc.ErrorResourceInitFailed');
  const status = new Status().setCode(grpc.status.UNKNOWN).setMessage(message).setDetailsList([detail]);
  metadata.add('grpc-status-details-bin', Buffer.from(status.serializeBinary()));
  return metadata;
}
