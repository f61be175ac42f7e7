export { oidcSchema, type OidcSettings } from '../../../lib/schema/oidc';
