// A real OpenID provider on loopback. It authenticates the user in `login_hint` without a password.
// Arguments: the directory with node_modules, the port, and a directory with server.crt, server.key and groups.json.
import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { createRequire } from "node:module";

const [packages, port, directory] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${packages}/`).resolve("oidc-provider"));
const readFile = (name) => readFileSync(`${directory}/${name}`);

const provider = new Provider(`https://127.0.0.1:${port}`, {
  clients: [{ client_id: "kubernetes", token_endpoint_auth_method: "none", redirect_uris: ["http://localhost:8000"] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
  conformIdTokenClaims: false, // an API server reads only the ID token
  features: { devInteractions: { enabled: false } },
  findAccount: (_context, sub) => ({
    accountId: sub,
    claims: () => ({
      sub,
      email: `${sub}@example.com`,
      email_verified: true,
      groups: JSON.parse(readFile("groups.json"))[sub] ?? [],
    }),
  }),
});

async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: params.login_hint, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: params.login_hint }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
createServer({ cert: readFile("server.crt"), key: readFile("server.key") }, (request, response) =>
  (request.url.startsWith("/interaction/") ? signIn : serve)(request, response),
).listen(port, "127.0.0.1");
