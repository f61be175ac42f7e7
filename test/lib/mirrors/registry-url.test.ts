import { locateImage } from '../../../lib/mirrors/locate';
import { registryMirror } from '../../../lib/mirrors/registry-url';
import { mirrorsSchema } from '../../../lib/mirrors/settings';

const ORIGIN = 'https://repo.example:8443';

test.each([
  // The root of a registry, and projects in Harbor.
  ['', '/v2', ''],
  ['/v2/', '/v2', ''],
  ['/hub', '/v2/hub', '/hub'],
  ['/v2/proxy-project/', '/v2/proxy-project', '/proxy-project'],
  ['/v2x', '/v2/v2x', '/v2x'],
  ['/repository', '/v2/repository', '/repository'],
  ['/team/repository/hub', '/v2/team/repository/hub', '/team/repository/hub'],
  ['/v2/repository/hub', '/v2/repository/hub', '/repository/hub'],
  // Nexus.
  ['/repository/hub', '/repository/hub/v2', '/hub'],
  ['/repository/hub/v2/', '/repository/hub/v2', '/hub'],
  ['/repository/all/v2/quay', '/repository/all/v2/quay', '/all/quay'],
  ['/repository/all/v2x', '/repository/all/v2/v2x', '/all/v2x'],
  ['/nexus3/repository/hub/', '/nexus3/repository/hub/v2', '/hub'],
  // Artifactory.
  ['/artifactory/api/docker/quay', '/artifactory/api/docker/quay/v2', '/quay'],
  ['/artifactory/api/docker/quay/v2', '/artifactory/api/docker/quay/v2', '/quay'],
  ['/api/docker/quay/', '/api/docker/quay/v2', '/quay'],
  // A registry under a path of a reverse proxy.
  ['/cache/v2', '/cache/v2', '/cache'],
])('a mirror at "%s" has its API at %s, and its images under "%s"', (path, api, project) => {
  const mirrors = mirrorsSchema.parse({ registries: { 'docker.io': { url: ORIGIN + path } } });
  expect(registryMirror(mirrors.registries['docker.io'].url).api).toBe(ORIGIN + api);
  expect(locateImage('rabbitmq:4', mirrors).mirror).toBe(`repo.example:8443${project}/library/rabbitmq:4`);
});
