// A service with several tenants, of which one has uploaded far more than the others. Only a snapshot with
// contents can tell which one. It waits for the end of its input.
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

enum class Plan { free, team };
enum class Status { open, paid, refunded };

struct Order {
    long number;
    Status status;
    std::string currency;
    std::vector<char> receipt;
};

struct Tenant {
    Plan plan = Plan::free;
    int quota = 0;
    std::vector<std::string> uploads;
    std::vector<std::unique_ptr<Order>> orders;
};

std::map<std::string, Tenant> g_tenants;

void add_tenant(const std::string& name, Plan plan, int uploads, int orders) {
    Tenant& tenant = g_tenants[name];
    tenant.plan = plan;
    tenant.quota = 10 * uploads;
    for (int upload = 0; upload < uploads; upload++) {
        tenant.uploads.emplace_back(100000 + upload, static_cast<char>('a' + upload % 26));
    }
    for (int order = 0; order < orders; order++) {
        const Status status = order % 10 == 0   ? Status::open
                              : order % 50 == 1 ? Status::refunded
                                                : Status::paid;
        const std::vector<char> receipt(status == Status::open ? 5000 : 250);
        tenant.orders.push_back(std::make_unique<Order>(Order{1000 + order, status, "EUR", receipt}));
    }
}

int main() {
    add_tenant("acme", Plan::team, 400, 2000);
    add_tenant("test-1", Plan::free, 30, 200);
    add_tenant("test-2", Plan::free, 20, 50);
    std::cout << "ready" << std::endl;
    for (std::string line; std::getline(std::cin, line);) continue;
}
