// What the command line needs in order to look at a stack's workloads from outside the Pulumi program.
export { AWS_SDK, ebsArtifacts } from './aws/artifacts';
export { operatorArtifacts } from './operator/artifacts';
export { imageOf as brokerImage } from './rabbitmq/pod';
export { rabbitMqSchema } from './rabbitmq/settings';
export { brokerStatus, type BrokerStatus } from './rabbitmq/status';
export { brokerVersion } from './rabbitmq/version';
export { rancherProblems } from './rancher/preflight';
export { TOKEN_VARIABLE as RANCHER_TOKEN_VARIABLE } from './rancher/token';
export { localStorageArtifacts, proxmoxCsiArtifacts } from './storage/artifacts';
