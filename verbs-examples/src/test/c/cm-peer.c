/*
 * The Linux end of the tests of rejections and atomics.
 *
 *   cm-peer reject PORT          refuse one client, with the private data "no room"
 *   cm-peer knock HOST PORT      connect with the private data "may I", and print the outcome
 *   cm-peer lend PORT            offer one client a word for atomics, and print it after the disconnect
 *   cm-peer borrow HOST PORT     run three atomics on a server's word, and print what each found
 */
#include <endian.h>
#include <inttypes.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(holds) \
    do { \
        if (!(holds)) { \
            perror(#holds); \
            exit(1); \
        } \
    } while (0)

/* The private data of an accept, big-endian. */
struct loan {
    uint64_t address;
    uint32_t key;
};

static uint64_t word = 0x0102030405060708;

static struct rdma_cm_id *create(char *host, char *port) {
    struct rdma_addrinfo hints = {.ai_port_space = RDMA_PS_TCP, .ai_flags = host ? 0 : RAI_PASSIVE}, *address;
    struct ibv_qp_init_attr sizes = {.cap = {4, 4, 1, 1}, .qp_type = IBV_QPT_RC};
    struct rdma_cm_id *id;
    MUST(!rdma_getaddrinfo(host ? host : "0.0.0.0", port, &hints, &address));
    MUST(!rdma_create_ep(&id, address, NULL, &sizes));
    return id;
}

static struct rdma_cm_id *await_request(char *port) {
    struct rdma_cm_id *listener = create(NULL, port), *id;
    MUST(!rdma_listen(listener, 1));
    MUST(!rdma_get_request(listener, &id));
    return id;
}

static struct rdma_conn_param offering(const void *data, int length) {
    return (struct rdma_conn_param){.private_data = data, .private_data_len = length, .responder_resources = 1,
                                    .initiator_depth = 1, .retry_count = 7, .rnr_retry_count = 7};
}

static void print_event(struct rdma_cm_event *event) {
    struct rdma_conn_param *peer = &event->param.conn;
    printf("%s status %d data '%.*s'\n", rdma_event_str(event->event), event->status, peer->private_data_len,
           peer->private_data ? (const char *)peer->private_data : "");
}

static void reject(char *port) {
    struct rdma_cm_id *id = await_request(port);
    print_event(id->event);
    MUST(!rdma_reject(id, "no room", 7));
}

static void knock(char *host, char *port) {
    struct rdma_cm_id *id = create(host, port);
    struct rdma_conn_param offer = offering("may I", 5);
    MUST(rdma_connect(id, &offer));
    perror("rdma_connect");
    /* siw fails the call itself when TCP is refused, and has no event for that. */
    if (id->event && id->event->event != RDMA_CM_EVENT_ROUTE_RESOLVED) {
        print_event(id->event);
    }
}

static void lend(char *port) {
    struct rdma_cm_id *id = await_request(port);
    struct ibv_mr *region = ibv_reg_mr(id->pd, &word, sizeof word, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    MUST(region);
    struct loan loan = {htobe64((uintptr_t)&word), htobe32(region->rkey)};
    struct rdma_conn_param offer = offering(&loan, sizeof loan);
    MUST(!rdma_accept(id, &offer));
    struct rdma_cm_event *event;
    MUST(!rdma_get_cm_event(id->channel, &event) && event->event == RDMA_CM_EVENT_DISCONNECTED);
    printf("left %016" PRIx64 "\n", word);
}

static void run_atomic(struct rdma_cm_id *id, struct ibv_mr *result, struct loan loan, enum ibv_wr_opcode opcode,
                       uint64_t compare_or_add, uint64_t swap) {
    struct ibv_sge sge = {(uintptr_t)&word, sizeof word, result->lkey};
    struct ibv_send_wr request = {.sg_list = &sge, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED,
                                  .wr.atomic = {be64toh(loan.address), compare_or_add, swap, be32toh(loan.key)}}, *bad;
    struct ibv_wc completion;
    MUST(!ibv_post_send(id->qp, &request, &bad));
    MUST(rdma_get_send_comp(id, &completion) == 1 && completion.status == IBV_WC_SUCCESS);
    printf("found %016" PRIx64 "\n", word);
}

static void borrow(char *host, char *port) {
    struct rdma_cm_id *id = create(host, port);
    struct ibv_mr *result = rdma_reg_msgs(id, &word, sizeof word);
    struct rdma_conn_param offer = offering(NULL, 0);
    struct loan loan;
    MUST(result && !rdma_connect(id, &offer));
    memcpy(&loan, id->event->param.conn.private_data, sizeof loan);
    run_atomic(id, result, loan, IBV_WR_ATOMIC_FETCH_AND_ADD, 0xf8, 0);
    run_atomic(id, result, loan, IBV_WR_ATOMIC_CMP_AND_SWP, word + 0xf8, 0xfedcba9876543210);
    run_atomic(id, result, loan, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 2);
    rdma_disconnect(id);
}

int main(int count, char **arguments) {
    if (count == 3 && !strcmp(arguments[1], "reject")) {
        reject(arguments[2]);
    } else if (count == 4 && !strcmp(arguments[1], "knock")) {
        knock(arguments[2], arguments[3]);
    } else if (count == 3 && !strcmp(arguments[1], "lend")) {
        lend(arguments[2]);
    } else if (count == 4 && !strcmp(arguments[1], "borrow")) {
        borrow(arguments[2], arguments[3]);
    } else {
        return 2;
    }
    return 0;
}
