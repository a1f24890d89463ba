#include <taskflow/taskflow.hpp>

// The frame loop runs on a worker and uses corun, which is far faster than run and wait.
static void corun(const Settings& s, tf::Taskflow& flow) {
  tf::Executor executor(s["threads"]);
  executor.async([&] { run_frames(s, [&] { executor.corun(flow); }).print(); }).get();
}

int main(int argc, char** argv) {
  Settings s(argc, argv);
  tf::Taskflow flow;
  if (s.is("workload", "particles")) {
    Particles p(s);
    for (int chunk = 0; chunk < p.chunks; chunk++) flow.emplace([&p, chunk] { p.move_scalar(chunk); });
    corun(s, flow);
    return 0;
  }
  const int layers = s["layers"], width = s["width"];
  std::vector<tf::Task> tasks;
  for (int i = 0; i < layers * width; i++) tasks.push_back(flow.emplace([job = s["job"]] { do_job(job); }));
  for_each_edge(layers, width, [&](int before, int after) { tasks[before].precede(tasks[after]); });
  corun(s, flow);
}
