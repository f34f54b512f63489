// What a heap costs its host: the time to make one, the memory of an idle one, and what stays after a spike.

#include <gc/gc.h>
#include <sys/wait.h>
#include <tally/tally.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <random>
#include <thread>
#include <utility>

#include "commands/commands.h"
#include "harness/process.h"
#include "harness/turns.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

constexpr double kKibibyte = 1024;
constexpr double kMebibyte = 1024 * 1024;
constexpr int kHeaps = 1000;
constexpr int kObjectsPerHeap = 1000;
constexpr double kSpikeBytes = 190 * kMegabyte;
constexpr double kKeptBytes = 7 * kMebibyte;

// Boehm's objects have the same 32 bytes, with the first word unused.
struct ListNode {
  tally_header header;
  ListNode* next;
  std::uint64_t payload[2];
};
constexpr tally_type kLink = 1;

double resident_bytes() { return own_status_bytes("VmRSS:"); }

// Each figure comes from a process of its own, so that none inherits another's memory.
double in_child(const std::function<double()>& measure) {
  int ends[2];
  if (pipe(ends) != 0) fail("cannot make a pipe");
  const pid_t child = fork();
  double figure = child == 0 ? measure() : 0;
  if (child == 0) _exit(write(ends[1], &figure, sizeof figure) == sizeof figure ? 0 : 1);
  close(ends[1]);
  const bool measured = read(ends[0], &figure, sizeof figure) == sizeof figure;
  close(ends[0]);
  if (waitpid(child, nullptr, 0) != child || !measured) fail("a measurement failed");
  return figure;
}

tally_mutator* attach_to_new_heap() {
  tally_heap* heap = nullptr;
  const tally_type_info link{.name = "link", .refs = TALLY_REF(ListNode, next)};
  if (tally_heap_create(nullptr, &heap) != TALLY_OK || tally_type_register(heap, &link) != kLink)
    fail(tally_last_error());
  return static_cast<tally_mutator*>(allocated(tally_attach(heap)));
}

// `list` is a root.
void prepend(tally_mutator* self, ListNode*& list, std::size_t count) {
  for (std::size_t i = 0; i < count; i++) {
    auto* link = static_cast<ListNode*>(allocated(tally_alloc(self, kLink, sizeof(ListNode))));
    link->next = list;
    list = link;
  }
}

tally_mutator* use_new_heap() {
  tally_mutator* self = attach_to_new_heap();
  ListNode* list = nullptr;
  tally_root root;
  tally_root_push(self, &root, &list);
  prepend(self, list, kObjectsPerHeap);
  tally_collect(self, TALLY_COLLECT_FULL);
  allocated(tally_handle_new(self, list));
  tally_root_pop(self, &root);
  if (tally_type_stats_read(tally_heap_of(self), kLink).live_objects != kObjectsPerHeap) fail("objects were lost");
  return self;
}

double microseconds_per_life(int lives) {
  const double nanoseconds = nanoseconds_of([=] {
    for (int i = 0; i < lives; i++) tally_heap_destroy(tally_heap_of(use_new_heap()));
  });
  return nanoseconds / 1e3 / lives;
}

double kibibytes_per_idle_heap() {
  const double before = resident_bytes();
  for (int i = 0; i < kHeaps; i++) tally_leave(use_new_heap());
  return (resident_bytes() - before) / kHeaps / kKibibyte;
}

double hello_world_mebibytes() {
  const Run hello = must_run(R"(echo '(display "Hello, world")' | tally-scheme /dev/stdin)");
  if (hello.output != "Hello, world") fail("tally-scheme printed " + hello.output);
  return hello.peak_rss_bytes / kMebibyte;
}

// Unlinks all but a random few. `relink(link, next)` stores.
std::size_t thin_out(ListNode* list, const auto& relink) {
  if (list == nullptr) fail("the spike is empty");
  std::mt19937 random(1);
  std::bernoulli_distribution stays(kKeptBytes / kSpikeBytes);
  std::size_t count = 1;
  for (ListNode *kept = list, *link = list->next; kept != nullptr;) {
    ListNode* const next =
        link != nullptr ? std::exchange(link->next, nullptr) : nullptr;  // So a stale pointer holds one.
    if (link == nullptr || stays(random)) {
      relink(kept, link);
      kept = link;
      count += link != nullptr ? 1 : 0;
    }
    link = next;
  }
  return count;
}

double mebibytes_with(const ListNode* list, std::size_t count) {
  for (; list != nullptr; list = list->next) count--;
  if (count != 0) fail("the survivors were lost");
  return resident_bytes() / kMebibyte;
}

double tally_after_spike(std::size_t links, void (*shrink)(tally_mutator*)) {
  tally_mutator* self = attach_to_new_heap();
  ListNode* list = nullptr;
  tally_root root;
  tally_root_push(self, &root, &list);
  prepend(self, list, links);
  const std::size_t count =
      thin_out(list, [&](ListNode* link, ListNode* next) { tally_store(self, link, &link->next, next); });
  shrink(self);
  const double resident = mebibytes_with(list, count);
  tally_root_pop(self, &root);
  return resident;
}

void sit_idle(tally_mutator* self) {
  tally_leave(self);
  std::this_thread::sleep_for(std::chrono::milliseconds(2200));
  tally_enter(self);
}

double boehm_after_spike(std::size_t links) {
  GC_set_all_interior_pointers(0);  // Or it pads each object.
  GC_INIT();
  ListNode* list = nullptr;
  for (std::size_t i = 0; i < links; i++) {
    auto* link = static_cast<ListNode*>(allocated(GC_malloc(sizeof(ListNode))));
    link->next = std::exchange(list, link);
  }
  const std::size_t count = thin_out(list, [](ListNode* link, ListNode* next) { link->next = next; });
  for (int i = 0; i < 2; i++) GC_gcollect_and_unmap();  // A block is unmapped in the collection after it is freed.
  return mebibytes_with(list, count);
}

}  // namespace

int measure_guest(const Plan& plan) {
  struct Figure {
    const char *name, *unit;
    std::function<double()> measure;
  };
  const std::size_t links = scaled(kSpikeBytes / sizeof(ListNode), plan.scale);
  const std::vector<Figure> figures = {
      {"create, use and destroy a heap", "us", [] { return microseconds_per_life(kHeaps); }},
      {"the same, the first in a process", "us", [] { return microseconds_per_life(1); }},
      {"resident for each of 1,000 idle heaps", "KiB", kibibytes_per_idle_heap},
      {"peak RSS of hello-world in tally-scheme", "MiB", hello_world_mebibytes},
      {"RSS after a spike: Tally, trimmed", "MiB", [=] { return tally_after_spike(links, tally_trim); }},
      {"RSS after a spike: Tally, idle for 2.2 s", "MiB", [=] { return tally_after_spike(links, sit_idle); }},
      {"RSS after a spike: Boehm, unmapped", "MiB", [=] { return boehm_after_spike(links); }}};
  const auto all = take_turns(figures.size(), plan.runs, [&](std::size_t i) { return in_child(figures[i].measure); });
  std::vector<Row> rows = {{"figure", "unit", "median", "min", "max"}};
  for (std::size_t i = 0; i < figures.size(); i++) {
    rows.push_back({figures[i].name, figures[i].unit, number(median(all[i]), 1), number(minimum(all[i]), 1),
                    number(quantile(all[i], 1), 1)});
  }
  print_table(rows, 2, plan.style);
  return 0;
}

}  // namespace tally::bench
