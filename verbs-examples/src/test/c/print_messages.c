/* print_messages ADDRESS PORT COUNT: accepts one connection, and prints each of COUNT messages in hexadecimal. */
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_MESSAGES = 16, SLOT = 4096 };

static unsigned char slots[MAX_MESSAGES][SLOT];

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    require(argc == 4 && atoi(argv[3]) <= MAX_MESSAGES, "usage");
    int count = atoi(argv[3]);

    struct rdma_addrinfo hints = {.ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP}, *address;
    struct ibv_qp_init_attr queues = {
        .cap = {.max_send_wr = 1, .max_recv_wr = MAX_MESSAGES, .max_send_sge = 1, .max_recv_sge = 1}};
    struct rdma_cm_id *listener, *id;
    require(rdma_getaddrinfo(argv[1], argv[2], &hints, &address) == 0, "rdma_getaddrinfo");
    require(rdma_create_ep(&listener, address, NULL, &queues) == 0, "rdma_create_ep");
    require(rdma_listen(listener, 1) == 0, "rdma_listen");
    require(rdma_get_request(listener, &id) == 0, "rdma_get_request");

    struct ibv_mr *region = rdma_reg_msgs(id, slots, sizeof slots);
    require(region != NULL, "rdma_reg_msgs");
    for (int i = 0; i < count; i++)
        require(rdma_post_recv(id, slots[i], slots[i], SLOT, region) == 0, "rdma_post_recv");
    require(rdma_accept(id, NULL) == 0, "rdma_accept");

    for (int i = 0; i < count; i++) {
        struct ibv_wc completion;
        require(rdma_get_recv_comp(id, &completion) == 1, "rdma_get_recv_comp");
        require(completion.status == IBV_WC_SUCCESS && completion.opcode == IBV_WC_RECV, "a receive");
        const unsigned char *message = (const unsigned char *) completion.wr_id;
        for (unsigned at = 0; at < completion.byte_len; at++)
            printf("%02x", message[at]);
        putchar('\n');
    }
    fflush(stdout);
    /* Lets the acknowledgement of the last message leave before the queue pair fails. */
    sleep(1);
    rdma_disconnect(id);
    return 0;
}
