// Other users of the machine can reach 127.0.0.1, and so can any web page in the user's browser. So every
// path starts with a secret. A page that has pointed a name of its own at 127.0.0.1 is told by its Host.
#include "outputs/explorer/server.h"

#include <httplib.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "outputs/explorer/explorer.h"
#include "support/error.h"
#include "support/messages.h"

namespace mi {
namespace {

constexpr const char* loopback = "127.0.0.1";
constexpr int ok = 200, bad_request = 400, forbidden = 403, internal_error = 500;

std::string new_secret() {
    uint64_t words[2];
    if (getentropy(words, sizeof words) != 0) throw Error("cannot make a secret: {}", std::strerror(errno));
    return fmt::format("{:016x}{:016x}", words[0], words[1]);
}

// Its time does not tell how much of the secret was right.
bool starts_with_secret(const std::string& path, const std::string& secret) {
    return path.size() > secret.size() && std::inner_product(secret.begin(), secret.end(), path.begin() + 1,
                                                             0, std::bit_or<int>(), std::bit_xor<int>()) == 0;
}

// The near end of an SSH tunnel may have any port.
bool is_local_host(const std::string& host) {
    const size_t colon = host.rfind(':');
    const bool has_port = colon != std::string::npos && parse_number(host.substr(colon + 1));
    const std::string name = has_port ? host.substr(0, colon) : host;
    return name == loopback || name == "localhost" || name == "[::1]";
}

// httplib would pack an ordinary body with Brotli at its highest level, which takes seconds.
void reply(httplib::Response& response, int status, const char* type,
           std::shared_ptr<const std::string> body) {
    response.status = status;
    const size_t size = body->size();
    response.set_content_provider(
        size, type, [body = std::move(body)](size_t offset, size_t length, httplib::DataSink& sink) {
            return offset <= body->size() && length <= body->size() - offset &&
                   sink.write(body->data() + offset, length);
        });
}

void reply_in_words(httplib::Response& response, int status, const std::string& sentence) {
    reply(response, status, "text/plain; charset=utf-8",
          std::make_shared<std::string>(printable(sentence) + '\n'));
}

uint64_t number_in(const httplib::Request& request, const char* name, uint64_t usual) {
    if (!request.has_param(name)) return usual;
    const std::optional<uint64_t> number = parse_number(request.get_param_value(name));
    if (!number) throw Error("'{}' must be a number", name);
    return *number;
}

void open_in_browser(std::string address) {
    // Without a display, xdg-open would start a text browser, which cannot show the page.
    if (std::getenv("DISPLAY") == nullptr && std::getenv("WAYLAND_DISPLAY") == nullptr) return;
    std::string program = "xdg-open";
    char* const arguments[] = {program.data(), address.data(), nullptr};
    pid_t child = 0;
    if (const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments, environ);
        error != 0)
        return tell_user(
            fmt::format("cannot start xdg-open: {}; open the address yourself", std::strerror(error)));
    std::thread([child] { waitpid(child, nullptr, 0); }).detach();
}

class Server {
public:
    explicit Server(uint16_t wanted_port) {
        http_.set_tcp_nodelay(true);
        http_.set_payload_max_length(0);
        // httplib's own choice, SO_REUSEPORT, would let a second server share the port and take its requests.
        http_.set_socket_options([](int socket) {
            const int on = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        });
        http_.set_default_headers({{"Cache-Control", "no-store"},
                                   {"Content-Security-Policy", "frame-ancestors 'none'"},
                                   {"Referrer-Policy", "no-referrer"},
                                   {"X-Content-Type-Options", "nosniff"}});
        http_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
            using enum httplib::Server::HandlerResponse;
            return admits(request, response) ? Unhandled : Handled;
        });
        port_ = wanted_port == 0                            ? http_.bind_to_any_port(loopback)
                : http_.bind_to_port(loopback, wanted_port) ? wanted_port
                                                            : -1;
        if (port_ < 0) throw Error("cannot listen on {}:{}: {}", loopback, wanted_port, std::strerror(errno));
    }

    int port() const { return port_; }
    std::string address() const { return fmt::format("http://{}:{}/{}/", loopback, port_, secret_); }

    // Any user can read a browser's command line, so it gets an address that leads to the real one only once.
    std::string address_for_one_use() {
        is_ticket_valid_ = true;
        return fmt::format("http://{}:{}/{}", loopback, port_, ticket_);
    }

    void serve(Explorer& explorer) {
        http_.Get("/" + secret_, [this](const httplib::Request&, httplib::Response& response) {
            response.set_redirect("/" + secret_ + "/");
        });
        http_.Get("/" + secret_ + "/", [&](const httplib::Request&, httplib::Response& response) {
            reply(response, ok, "text/html; charset=utf-8", explorer.page());
        });
        add_question("objects", [&](const std::string& set, const httplib::Request& request) {
            return explorer.objects(set, number_in(request, "from", 0));
        });
        add_question("size",
                     [&](const std::string& set, const httplib::Request&) { return explorer.size(set); });
        add_question("object", [&](const std::string& set, const httplib::Request& request) {
            constexpr size_t usual_links = 10, most_links = 1000;
            return explorer.object(set, std::min(number_in(request, "limit", usual_links), most_links));
        });
        if (!http_.listen_after_bind()) throw Error("the server has failed: {}", std::strerror(errno));
    }

private:
    // If not, it has replied.
    bool admits(const httplib::Request& request, httplib::Response& response) {
        if (!is_local_host(request.get_header_value("Host"))) {
            reply_in_words(response, forbidden, "This server answers only as 127.0.0.1 or localhost.");
        } else if (starts_with_secret(request.path, secret_)) {
            return true;
        } else if (starts_with_secret(request.path, ticket_) && is_ticket_valid_.exchange(false)) {
            response.set_redirect("/" + secret_ + "/");
        } else {
            reply_in_words(response, forbidden, "Use the whole address that `mi explore` has printed.");
        }
        return false;
    }

    void add_question(const std::string& name,
                      std::function<Json(const std::string& set, const httplib::Request&)> answer) {
        http_.Get(
            "/" + secret_ + "/" + name,
            [this, answer = std::move(answer)](const httplib::Request& request, httplib::Response& response) {
                const std::lock_guard lock(heap_mutex_);
                try {
                    reply(response, ok, "application/json",
                          std::make_shared<std::string>(
                              text_for_page(answer(request.get_param_value("set"), request))));
                } catch (const Error& error) {
                    reply_in_words(response, bad_request, error.what());
                } catch (const std::exception& error) {
                    reply_in_words(response, internal_error, error.what());
                }
                clear_progress();
            });
    }

    httplib::Server http_;
    int port_ = 0;
    const std::string secret_ = new_secret(), ticket_ = new_secret();
    std::atomic<bool> is_ticket_valid_ = false;
    std::mutex heap_mutex_;  // a question fills the heap's caches
};

}  // namespace

void explore(const std::vector<std::string>& files, const HeapOptions& heap_options,
             const ServerOptions& options) {
    Server server(options.port);  // a port that is taken is told before the long wait
    Explorer explorer(files, heap_options);
    clear_progress();
    fmt::print(
        "{0}\nOpen this address in a browser. Ctrl-C ends the server.\n"
        "From another machine, first run there: ssh -N -L {1}:{2}:{1} HOST\n",
        server.address(), server.port(), loopback);
    if (std::fflush(stdout) != 0) throw Error("cannot write the address: {}", std::strerror(errno));
    for (const std::string& note : explorer.notes()) tell_user(note);
    if (options.opens_browser) open_in_browser(server.address_for_one_use());
    server.serve(explorer);
}

}  // namespace mi
