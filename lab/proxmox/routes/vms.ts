import { createHash } from 'node:crypto';
import { messageOf } from '../../../lib/retry';
import { type Cluster, HOST_CPUS } from '../cluster';
import { demandSettingsAccess } from '../config-access';
import { configure } from '../configure';
import { refuse } from '../errors';
import { HA_ROUND_MS, sidOf } from '../ha';
import * as power from '../power';
import { isOn, parseList, type Properties } from '../property-string';
import type { Call, Routes } from '../router';
import { Vm } from '../vm';

/** These settings are JSON numbers in replies. `memory` is not among them, because it is a property string. */
const NUMERIC = /^(acpi|balloon|ciupgrade|cores|cpuunits|numa|onboot|protection|sockets|tablet|template|vcpus)$/;
const NOT_SETTINGS = ['node', 'vmid', 'pool', 'delete', 'digest'];

const typed = (key: string, value?: string | null): unknown => (value && NUMERIC.test(key) ? Number(value) : value);
const digestOf = (vm: Vm): string => createHash('sha1').update(JSON.stringify(vm.configWithPending)).digest('hex');
const settingsIn = (params: Properties): Properties =>
  Object.fromEntries(Object.entries(params).filter(([key]) => !NOT_SETTINGS.includes(key)));

/** Returns the VM that a call names, if the token has `privilege` on it. */
export function vmOf(cluster: Cluster, { node, params }: Call, privilege: string): Vm {
  cluster.access.demand(`/vms/${params.vmid}`, privilege);
  return cluster.vm(node, Number(params.vmid));
}

export function vmStatus(cluster: Cluster, vm: Vm): object {
  const { name = `VM ${vm.vmid}`, lock, tags } = vm.config;
  const status = cluster.isRunning(vm) ? 'running' : 'stopped';
  return { vmid: vm.vmid, name, status, lock, tags, ...(vm.isTemplate && { template: 1 }) };
}

type PowerAction = 'start' | 'stop' | 'shutdown' | 'reboot';

export function vmRoutes(cluster: Cluster): Routes {
  const { access, tasks } = cluster;

  function operate(vm: Vm, action: PowerAction): Promise<void> {
    const { cores = 1, sockets = 1 } = vm.configWithPending;
    if (action === 'start' && Number(cores) * Number(sockets) > HOST_CPUS) {
      refuse(`MAX ${HOST_CPUS} vcpus allowed per VM on this node`);
    }
    if (action === 'stop') vm.demandUnlocked();
    return power[action](cluster, vm);
  }

  function powerTask(call: Call, action: PowerAction): string {
    const vm = vmOf(cluster, call, 'VM.PowerMgmt');
    if (action === 'reboot' && !cluster.isRunning(vm)) refuse(`VM ${vm.vmid} not running`);
    const resource = cluster.ha.resources.get(sidOf(vm.vmid));
    if (resource && action !== 'reboot') {
      resource.state = action === 'start' ? 'started' : 'stopped';
      // The task only queues the request. The HA manager acts later, and only on the newest request.
      const { state } = resource;
      const act = async (): Promise<void> => {
        if (resource.state !== state || cluster.isRunning(vm) === (state === 'started')) return;
        const { rebalanceTo = vm.node } = cluster.ha;
        if (action === 'start' && rebalanceTo !== vm.node) cluster.migrate(vm, rebalanceTo);
        await operate(vm, action);
      };
      setTimeout(() => void vm.inTurn(act).catch(() => (resource.state = 'error')), HA_ROUND_MS);
      return tasks.start(vm.node, action === 'start' ? 'hastart' : 'hastop', vm.vmid, () => undefined);
    }
    return tasks.start(vm.node, `qm${action}`, vm.vmid, () => vm.inTurn(() => operate(vm, action)));
  }

  return {
    'POST /nodes/{node}/qemu': ({ node, params }) => {
      const vmid = Number(params.vmid);
      const settings = settingsIn(params);
      const inPool = access.forNewVm(vmid, params.pool);
      inPool.demand(`/vms/${vmid}`, 'VM.Allocate');
      demandSettingsAccess(inPool, vmid, settings);
      const vm = cluster.addVm(new Vm(vmid, node, { lock: 'create' }, params.pool));
      return tasks.start(node, 'qmcreate', vmid, () =>
        configure(cluster, vm, settings).then(
          () => vm.apply('lock', null),
          async (error) => {
            await cluster.removeVm(vm);
            refuse(`unable to create VM ${vmid} - ${messageOf(error)}`);
          },
        ),
      );
    },

    'DELETE /nodes/{node}/qemu/{vmid}': (call) => {
      const vm = vmOf(cluster, call, 'VM.Allocate');
      if (isOn(vm.config.protection)) refuse(`can't remove VM ${vm.vmid} - protection mode enabled`);
      vm.demandUnlocked();
      if (cluster.ha.resources.has(sidOf(vm.vmid)) && !isOn(call.params.purge)) {
        refuse(`unable to remove VM ${vm.vmid} - used in HA resources and purge parameter not set.`);
      }
      if (cluster.isRunning(vm)) refuse(`VM ${vm.vmid} is running - destroy failed`);
      const options = { destroyUnreferencedDisks: isOn(call.params['destroy-unreferenced-disks']) };
      return tasks.start(vm.node, 'qmdestroy', vm.vmid, () => vm.inTurn(() => cluster.removeVm(vm, options)));
    },

    'GET /nodes/{node}/qemu/{vmid}/config': (call) => {
      const vm = vmOf(cluster, call, 'VM.Audit');
      const config = Object.entries(isOn(call.params.current) ? vm.config : vm.configWithPending);
      return { ...Object.fromEntries(config.map(([key, value]) => [key, typed(key, value)])), digest: digestOf(vm) };
    },

    'PUT /nodes/{node}/qemu/{vmid}/config': ({ node, params }) => {
      const vm = cluster.vm(node, Number(params.vmid));
      const settings = settingsIn(params);
      const deletions = parseList(params.delete);
      if (Object.keys(settings).length + deletions.length === 0) refuse('no options specified');
      const deleted = Object.fromEntries(deletions.map((key) => [key, vm.config[key] ?? '']));
      demandSettingsAccess(access, vm.vmid, { ...deleted, ...settings });
      if (params.digest && params.digest !== digestOf(vm)) refuse('checksum mismatch (file change by other user?)');
      vm.demandUnlocked();
      return configure(cluster, vm, settings, deletions);
    },

    'GET /nodes/{node}/qemu/{vmid}/pending': (call) => {
      const { config, pending } = vmOf(cluster, call, 'VM.Audit');
      return Object.keys({ ...config, ...pending }).map((key) => ({
        key,
        value: typed(key, config[key]),
        ...(pending[key] === null ? { delete: 1 } : { pending: typed(key, pending[key]) }),
      }));
    },

    // The cloud-init files are generated at each start, and a guest reads them only then.
    'PUT /nodes/{node}/qemu/{vmid}/cloudinit': (call) => vmOf(cluster, call, 'VM.Config.Cloudinit').demandUnlocked(),

    'GET /nodes/{node}/qemu/{vmid}/status/current': (call) => vmStatus(cluster, vmOf(cluster, call, 'VM.Audit')),
    'POST /nodes/{node}/qemu/{vmid}/status/start': (call) => powerTask(call, 'start'),
    'POST /nodes/{node}/qemu/{vmid}/status/stop': (call) => powerTask(call, 'stop'),
    'POST /nodes/{node}/qemu/{vmid}/status/shutdown': (call) => powerTask(call, 'shutdown'),
    'POST /nodes/{node}/qemu/{vmid}/status/reboot': (call) => powerTask(call, 'reboot'),
  };
}
