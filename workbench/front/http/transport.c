#include "front/http/transport.h"

#include <ctype.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "front/http/job.h"
#include "render/web/site.h"

enum { MOST_CONNECTIONS = 256, MOST_FROM_ONE_ADDRESS = 128, IDLE_TIMEOUT_S = 30, HEARTBEAT_S = 5 };

// One request, from its headers to the end of its response.
typedef struct {
  HttpCall call;
  Response response;
  size_t received;
  bool in_mid_line;  // of the stream
} Exchange;

static const char *clean(Arena *arena, const char *text) {
  return text ? str_sanitize(arena, text, strlen(text)) : NULL;
}

// A header that comes twice is joined, as HTTP has it, so that neither copy can hide the other.
static enum MHD_Result add_header(void *headers, enum MHD_ValueKind kind, const char *key,
                                  const char *value) {
  (void)kind;
  Arena *arena = json_arena(headers);
  char *name = str_sanitize(arena, key, strlen(key));
  for (char *c = name; *c; c++) *c = (char)tolower((unsigned char)*c);
  const char *earlier = json_get_text(headers, name);
  json_set_format(headers, name, "%s%s%s", earlier ? earlier : "", earlier ? ", " : "",
                  value ? value : "");
  return MHD_YES;
}

static Exchange *open_exchange(const Server *server, struct MHD_Connection *connection,
                               const char *url, const char *method) {
  Arena *arena = arena_open();
  Exchange *exchange = NEW(arena, Exchange);
  exchange->call = (HttpCall){
      .server = server,
      .arena = arena,
      .method = clean(arena, method),
      .path = clean(arena, url),
      .query = clean(arena, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "q")),
      .headers = json_object(arena),
      .body = text_open(arena),
      .socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
  };
  MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, exchange->call.headers);
  return exchange;
}

static void close_exchange(void *server, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode ending) {
  (void)server, (void)connection, (void)ending;
  Exchange *exchange = *state;
  if (!exchange) return;
  job_close(exchange->response.stream);
  arena_close(exchange->call.arena);
  *state = NULL;
}

static ssize_t read_stream(void *state, uint64_t position, char *buffer, size_t size) {
  (void)position;
  Exchange *exchange = state;
  const char *heartbeat = exchange->response.heartbeat;
  ssize_t got = 0;
  while (!got) {
    got = job_read(exchange->response.stream, buffer, size, HEARTBEAT_S);
    if (got || exchange->in_mid_line || size < strlen(heartbeat)) continue;
    got = (ssize_t)strlen(heartbeat);
    memcpy(buffer, heartbeat, (size_t)got);
  }
  if (got < 0) return MHD_CONTENT_READER_END_OF_STREAM;
  exchange->in_mid_line = buffer[got - 1] != '\n';
  return got;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, Exchange *exchange) {
  enum { BLOCK_BYTES = 32 << 10 };
  static const char *const HEADERS[][2] = {
      {"Content-Security-Policy", SITE_POLICY "; frame-ancestors 'none'"},
      {"X-Content-Type-Options", "nosniff"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"},
  };
  const Response *own = &exchange->response;
  struct MHD_Response *response =
      own->stream ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream,
                                                      exchange, NULL)
                  : MHD_create_response_from_buffer(strlen(own->body), (void *)own->body,
                                                    MHD_RESPMEM_MUST_COPY);
  if (!response) return MHD_NO;
  for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
    MHD_add_response_header(response, HEADERS[i][0], HEADERS[i][1]);
  if (own->type) MHD_add_response_header(response, "Content-Type", own->type);
  if (own->status == MHD_HTTP_UNAUTHORIZED)
    MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
  if (own->status == MHD_HTTP_METHOD_NOT_ALLOWED)
    MHD_add_response_header(response, "Allow",
                            call_is_for_api(&exchange->call) ? "POST" : "GET, HEAD");
  const enum MHD_Result queued = MHD_queue_response(connection, own->status, response);
  MHD_destroy_response(response);
  return queued;
}

static void refuse_size(Exchange *exchange) {
  const HttpCall *call = &exchange->call;
  if (exchange->response.status) return;
  exchange->response = response_refuse(
      call, 413, ERROR_BAD_INPUT,
      str_format(call->arena, "the request is larger than %zu MiB", guard_body_limit(call) >> 20),
      call->trusted ? "send less" : "send less, or send the token, which allows more");
}

// A refusal waits for a body of ordinary size, which the client may insist on sending first.
static enum MHD_Result take_headers(struct MHD_Connection *connection, Exchange *exchange) {
  const char *declared = json_get_text(exchange->call.headers, "content-length");
  exchange->response = guard_check(&exchange->call);
  if (!declared || strtoull(declared, NULL, 10) <= guard_body_limit(&exchange->call))
    return MHD_YES;
  refuse_size(exchange);
  return send_response(connection, exchange);
}

// A body of no declared length cannot be answered before its end, so one that goes on is cut off.
static enum MHD_Result take_body(Exchange *exchange, const char *data, size_t *size) {
  const size_t limit = guard_body_limit(&exchange->call);
  exchange->received += *size;
  if (exchange->received > limit) refuse_size(exchange);
  if (!exchange->response.status) text_append_bytes(&exchange->call.body, data, *size);
  *size = 0;
  return exchange->received > 2 * limit ? MHD_NO : MHD_YES;
}

// libmicrohttpd calls this once for the headers, once for each part of the body, and once more.
static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state) {
  (void)version;
  Exchange *exchange = *state;
  if (!exchange) {
    *state = open_exchange(server, connection, url, method);
    return take_headers(connection, *state);
  }
  if (*size) return take_body(exchange, data, size);
  // The time that an answer takes is not the client's idleness.
  MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
  if (!exchange->response.status) exchange->response = routes_answer(&exchange->call);
  MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S);
  return send_response(connection, exchange);
}

Transport *transport_open(Server *server, int socket, const char *certificate, const char *key,
                          Error *error) {
  struct MHD_OptionItem options[] = {
      {MHD_OPTION_LISTEN_SOCKET, socket, NULL},
      {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, NULL},
      {MHD_OPTION_PER_IP_CONNECTION_LIMIT, MOST_FROM_ONE_ADDRESS, NULL},
      {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL},
      {certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)certificate},
      {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
      {MHD_OPTION_END, 0, NULL},
  };
  const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                         MHD_USE_ITC | (certificate ? MHD_USE_TLS : 0);
  Transport *transport =
      MHD_start_daemon(flags, 0, NULL, NULL, handle, server, MHD_OPTION_NOTIFY_COMPLETED,
                       close_exchange, NULL, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
  if (transport) return transport;
  error_set(error, certificate ? ERROR_BAD_INPUT : ERROR_MISSING, "the server cannot start");
  return HINT_NULL(error,
                   certificate
                       ? "check that the certificate and the key are PEM files that belong together"
                       : "check the limits on threads and open files");
}

void transport_close(Transport *transport) {
  if (transport) MHD_stop_daemon(transport);
}
