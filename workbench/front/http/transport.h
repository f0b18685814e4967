// The server's connections, through libmicrohttpd. Each has a thread.
#pragma once

#include "front/http/server.h"

typedef struct MHD_Daemon Transport;

// Takes over a listening socket. With a certificate and its key, as PEM, it speaks TLS.
Transport *transport_open(Server *server, int socket, const char *certificate, const char *key,
                          Error *error);

// Waits for the calls that are under way, so the server's watch is cancelled first. Accepts NULL.
void transport_close(Transport *transport);
