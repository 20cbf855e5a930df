module Counter
  def self.step(path)
    File.open(path, File::RDWR | File::CREAT) do |file|
      file.flock(File::LOCK_EX)
      (file.read.to_i + 1).tap { |value| file.pwrite(value.to_s, 0) }
    end
  end
end
