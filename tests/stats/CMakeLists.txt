tally_add_test(stats_test SOURCES books_test.cpp figures_test.cpp report_test.cpp)
