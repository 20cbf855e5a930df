require "minitest/autorun"
require "tmpdir"
require "counter"

class CounterTest < Minitest::Test
  def test_processes_take_turns
    Dir.mktmpdir do |directory|
      4.times { fork { 50.times { Counter.step("#{directory}/count") }; exit! } }
      Process.waitall
      assert_equal 201, Counter.step("#{directory}/count")
    end
  end
end
