/** Makes in a released stack file's config the choices that CHANGELOG.md asks for, so that all stays as it is. */
export function followUpgradeSteps(config: any) {
  const rabbitmq = config['proxmox-eksd:rabbitmq'];
  if (!rabbitmq?.service?.type) return;
  rabbitmq.tls ??= false;
  rabbitmq.service.management = true;
}
