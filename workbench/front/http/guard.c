// Who may ask what. A web page from elsewhere must not reach the server through its visitor's
// browser, and only the token's holders may have anything compiled, run or written.
#include <arpa/inet.h>
#include <nettle/memops.h>
#include <string.h>
#include <strings.h>

#include "base/hash.h"
#include "front/http/server.h"

enum { STRANGER_BODY_BYTES = 1 << 20, CALL_BODY_BYTES = 8 << 20, PARCEL_BODY_BYTES = 256 << 20 };

Response response_json(const HttpCall *call, unsigned status, const Json *json) {
  return (Response){status, "application/json",
                    .body = str_format(call->arena, "%s\n", json_print(call->arena, json))};
}

Response response_refuse(const HttpCall *call, unsigned status, ErrorCode code, const char *message,
                         const char *hint) {
  Error error;
  error_set(&error, code, "%s", message);
  error_hint(&error, "%s", hint);
  return response_json(call, status, reply_make(call->arena, NULL, &error));
}

Response response_needs_token(const HttpCall *call) {
  const bool tried = json_get(call->headers, "authorization");
  return response_refuse(call, 401, ERROR_DENIED,
                         tried ? "the token is not this server's" : "this needs the server's token",
                         "set KWB_TOKEN to it, or send `Authorization: Bearer TOKEN`; `kwb serve` "
                         "says where it is when it starts");
}

// "[::1]:80" gives "::1". NULL if what follows the name is no port.
static const char *host_name(Arena *arena, const char *host) {
  const bool bracketed = *host == '[';
  const size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
  const char *port = host + bracketed + length;
  if (bracketed && *port++ != ']') return NULL;
  if (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")])) return NULL;
  return arena_copy(arena, host + bracketed, length);
}

// A name could be made to resolve to this machine by whoever owns it. An address cannot. The port
// is not compared, since a tunnel changes it.
static bool is_own_host(const HttpCall *call, const char *host) {
  const char *name = host ? host_name(call->arena, host) : NULL;
  if (!name) return false;
  EACH (own, call->server->names) {
    if (strcasecmp(*own, name) == 0) return true;
  }
  struct in_addr v4;
  struct in6_addr v6;
  const bool anywhere = !call->server->loopback;
  if (inet_pton(AF_INET, name, &v4) == 1)
    return anywhere || ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, name, &v6) == 1) return anywhere || IN6_IS_ADDR_LOOPBACK(&v6);
  return strcasecmp(name, "localhost") == 0;
}

static bool is_own_origin(const char *origin, const char *host) {
  if (!str_starts(origin, "http://") && !str_starts(origin, "https://")) return false;
  return strcasecmp(strstr(origin, "://") + strlen("://"), host) == 0;
}

// Digests are compared, in constant time, so that the time tells nothing of the token.
static bool has_token(const HttpCall *call, const char *authorization) {
  static const char SCHEME[] = "Bearer ";
  if (strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) return false;
  const char *token = str_trim(call->arena, authorization + strlen(SCHEME));
  const Digest given = hash_of(token, strlen(token));
  const Digest own = hash_of(call->server->token, strlen(call->server->token));
  return memeql_sec(given.hex, own.hex, sizeof own.hex);
}

bool call_is_for_api(const HttpCall *call) {
  return str_starts(call->path, "/api/") || str_equal(call->path, "/mcp");
}

Response guard_check(HttpCall *call) {
  const char *host = json_get_text(call->headers, "host");
  const char *origin = json_get_text(call->headers, "origin");
  const char *authorization = json_get_text(call->headers, "authorization");
  if (!is_own_host(call, host)) {
    return response_refuse(
        call, 403, ERROR_DENIED, "the Host header does not name this server",
        "reach it as localhost, or start it with --names and the name that you use");
  }
  if (origin && !is_own_origin(origin, host)) {
    return response_refuse(call, 403, ERROR_DENIED,
                           "a page from another origin may not call this server",
                           "call it from a program, which sends no Origin header");
  }
  const bool is_api = call_is_for_api(call);
  const bool is_reading = str_equal(call->method, "GET") || str_equal(call->method, "HEAD");
  if (is_api ? !str_equal(call->method, "POST") : !is_reading) {
    return response_refuse(call, 405, ERROR_BAD_INPUT, "this path does not take that method",
                           "POST to /api/call and /mcp, and GET the pages");
  }
  call->trusted = authorization && has_token(call, authorization);
  const bool needs_token = is_api && (authorization || !str_equal(call->path, "/api/call"));
  return needs_token && !call->trusted ? response_needs_token(call) : (Response){0};
}

size_t guard_body_limit(const HttpCall *call) {
  if (!call->trusted) return STRANGER_BODY_BYTES;
  return str_equal(call->path, "/api/parcel") ? PARCEL_BODY_BYTES : CALL_BODY_BYTES;
}
