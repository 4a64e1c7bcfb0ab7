// Holds a flow graph three times over, twice. TBB reports each hold as a region with one id.
#include <tbb/flow_graph.h>

int main()
{
    tbb::flow::graph graph;
    for (int turn = 0; turn < 2; turn++) {
        for (int hold = 0; hold < 3; hold++)
            graph.reserve_wait();
        for (int hold = 0; hold < 3; hold++)
            graph.release_wait();
    }
    graph.wait_for_all();
}
