use ExtUtils::MakeMaker;
WriteMakefile(NAME => 'Counter', VERSION => '1.0');
