# Writes a JUnit report of an RSpec run. It is no formatter, so the project's own output stays as it is.
module AutocodeReporter
  def report(*)
    return super if ENV['AUTOCODE_NESTED'] # a run that a test started is that test's business

    @autocode_file = File.open(File.join(ENV.fetch('AUTOCODE_GATHERED'), "rspec-#{Process.pid}.xml"), 'w')
    ENV['AUTOCODE_NESTED'] = '1'
    super
  end

  def fail_fast_limit_met?
    @autocode_file ? false : super # one failure would hide the other results
  end

  def notify_non_example_exception(error, context)
    (@autocode_errors ||= []) << [error, context]
    super
  end

  def finish
    file, @autocode_file = @autocode_file, nil
    AutocodeReporter.write(file, examples, @autocode_errors || []) if file
    super
  end

  class << self
    def write(file, examples, errors)
      # Namesakes are numbered in the order of the file, whatever order they ran in.
      ordered = examples.sort_by { |example| example.id.scan(/\d+/).map(&:to_i) }
      cases = ordered.map { |example| test_case(example) } + errors.map { |error, context| outside(error, context) }
      file.write("<testsuite>#{cases.join}</testsuite>")
      file.close
    rescue StandardError
      nil # An empty report counts as a run that never ended.
    end

    def test_case(example)
      result = example.execution_result
      inner = { passed: '', failed: result.exception && failure(result.exception) }.fetch(result.status, '<skipped/>')
      path = quoted(example.metadata[:rerun_file_path].delete_prefix('./'))
      "<testcase classname=#{path} file=#{path} name=#{quoted(example.full_description)}>#{inner}</testcase>"
    end

    def outside(error, context)
      "<testcase name=#{quoted(context)} status='broken'>#{failure(error, "#{context} ")}</testcase>"
    end

    def failure(error, prefix = '')
      trace = (error.backtrace || []).join("\n").scrub.encode(xml: :text)
      "<failure type=#{quoted(error.class.name)} message=#{quoted(prefix + error.message)}>#{trace}</failure>"
    end

    def quoted(text)
      text.to_s.dup.force_encoding('UTF-8').scrub.encode(xml: :attr).gsub("\n", '&#10;').delete("\0")
    end
  end
end

# Keeps a run to the examples that it picks, and lets what follows RSpec run although examples failed.
module AutocodeRunner
  def run_specs(groups)
    return super if ENV['AUTOCODE_NESTED']

    keep_going = ENV['AUTOCODE_KEEP_GOING']
    AutocodeRunner.narrow(groups) if ENV['AUTOCODE_ONLY_TESTS'] && !defined?(SimpleCov) # it may have a threshold
    status = super
    only_examples_failed = @configuration.reporter.failed_examples.any? && !@world.non_example_failure
    keep_going && only_examples_failed && !@world.wants_to_quit ? 0 : status
  end

  # The titles are read as Ruby strings, since loading a JSON library could clash with the project's bundle.
  def self.narrow(groups)
    titles = ENV['AUTOCODE_ONLY_TESTS'].scan(/("(?:\\.|[^"\\])*")(\])?/).select(&:last).map { |last, _| last.undump }
    lists = groups.flat_map(&:descendants).map(&:filtered_examples)
    wanted = ->(example) { titles.any? { |title| example.full_description.include?(title) } }
    lists.each { |examples| examples.select!(&wanted) } if lists.flatten.any?(&wanted)
  rescue StandardError
    nil # Every example runs.
  end
end

if ENV['AUTOCODE_GATHERED']
  RSpec::Core::Reporter.prepend(AutocodeReporter)
  RSpec::Core::Runner.prepend(AutocodeRunner)
end
