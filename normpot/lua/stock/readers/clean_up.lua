return function(reader)
  reader:cooldown('clean', 'Cleaner')
end
